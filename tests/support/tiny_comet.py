"""Run in envs/comet.yaml. Saves a COMET model with a tiny random encoder, laid out as Unbabel's.

Its arguments are a folder, a seed and, optionally, the name of a tokeniser on Hugging Face. With
that, the encoder is `me/encoder` in the cache `FOLDER/hub`, as though it had been downloaded.
"""

import sys
from pathlib import Path

import pytorch_lightning
import torch
import yaml
from comet.models import RegressionMetric
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import XLMRobertaConfig, XLMRobertaTokenizerFast

folder, seed = Path(sys.argv[1]).absolute(), int(sys.argv[2])
pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *map(chr, range(33, 256)), "<mask>"]
tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
tokenizer, encoder = XLMRobertaTokenizerFast(tokenizer_object=tokenizer), folder / "encoder"
if real := sys.argv[3:]:
    tokenizer = XLMRobertaTokenizerFast.from_pretrained(*real, cache_dir=folder / "downloads")
    encoder = folder / "hub/models--me--encoder/snapshots" / ("a" * 40)
    (encoder.parents[1] / "refs").mkdir(parents=True)
    (encoder.parents[1] / "refs/main").write_text(encoder.name)
tokenizer.save_pretrained(encoder)
XLMRobertaConfig(
    len(tokenizer), 16, 2, 2, 32, max_position_embeddings=514, initializer_range=0.5
).save_pretrained(encoder)

torch.manual_seed(seed)
model = RegressionMetric(
    pretrained_model=str(encoder), hidden_sizes=[16], load_pretrained_weights=False
)
if real:
    model.hparams["pretrained_model"] = "me/encoder"
(folder / "checkpoints").mkdir(exist_ok=True)
(folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))
checkpoint = {
    "state_dict": model.state_dict(),
    "hyper_parameters": dict(model.hparams),
    "pytorch-lightning_version": pytorch_lightning.__version__,
}
torch.save(checkpoint, folder / "checkpoints/model.ckpt")
