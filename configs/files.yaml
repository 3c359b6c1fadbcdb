# Where the built-in corpora come from. If a link dies, list a folder that has the file under
# `mirrors`, or give the entry a new url in your own config:
#   files: {europarl_v7: {extends: europarl_v7, url: NEW}}
# No corpus may be redistributed with this project. docs/datasets.md has their terms.
files:
  # To be supplied. The paths are relative to the working folder.
  aspec_train: corpora/ASPEC-JC/train/train.txt
  aspec_dev: corpora/ASPEC-JC/dev/dev.txt
  aspec_test: corpora/ASPEC-JC/test/test.txt
  iwslt16_en_de:
    find: [corpora/iwslt16/en-de.tgz, corpora/iwslt16/2016-01.tgz]
    within: texts/en/de/en-de.tgz
  iwslt16_en_fr:
    find: [corpora/iwslt16/en-fr.tgz, corpora/iwslt16/2016-01.tgz]
    within: texts/en/fr/en-fr.tgz

  # No checksum is published for these, so that of the first download is kept and checked.
  iwslt14_de_en:
    url: https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz
    size: 19982877
  jparacrawl_zh_ja: http://www.kecl.ntt.co.jp/icl/lirg/jparacrawl/release/zh/2.0/bitext/zh-ja.tar.gz
  tatoeba_deu_eng: https://www.manythings.org/anki/deu-eng.zip

  kftt:
    url: https://www.phontron.com/kftt/download/kftt-data-1.0.tar.gz
    sha256: fcfcaa670d6d59aa691b0e909c0d7c393852dd2fb1d6310fda9b3282dc6d1638
    size: 99246893

  iwslt17_en_de:
    url: https://raw.githubusercontent.com/hlt-mt/WIT3/e43615b79232e9cc0fccc76d90fd1c658146d29d/archive/2017-01-trnted/texts/en/de/en-de.tgz
    md5: d8a32cfc002a4f12b17429cfa78050e6
  iwslt17_en_fr:
    url: https://raw.githubusercontent.com/hlt-mt/WIT3/e43615b79232e9cc0fccc76d90fd1c658146d29d/archive/2017-01-trnted/texts/en/fr/en-fr.tgz
    md5: 3cf07ebe305312b12f7f1a4d5f8f8377
  iwslt17_zh_en:
    url: https://raw.githubusercontent.com/hlt-mt/WIT3/e43615b79232e9cc0fccc76d90fd1c658146d29d/archive/2017-01-trnted/texts/zh/en/zh-en.tgz
    md5: 1c0ae40171d52593df8a6963d3828116

  europarl_v7:
    url: https://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz
    sha256: 0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7
    size: 657632379
  common_crawl:
    url: https://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz
    sha256: c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5
    size: 918311367
  news_commentary_v9:
    url: https://www.statmt.org/wmt14/training-parallel-nc-v9.tgz
    sha256: cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485
    size: 80418416
  news_commentary_v11:
    url: https://data.statmt.org/wmt16/translation-task/training-parallel-nc-v11.tgz
    sha256: cfe8ab047e05043476e498ee765c98e939c7b7d6d294e856344c84476b619d6a
    size: 75178032
  news_commentary_v12:
    url: https://data.statmt.org/wmt17/translation-task/training-parallel-nc-v12.tgz
    sha256: 2b45f30ef1d550d302fd17dd3a5cbe19134ccc4c2cf50c2dae534aee600101a2
    size: 168591139
  # WMT18 has another file of this name.
  rapid2016:
    url: https://data.statmt.org/wmt17/translation-task/rapid2016.tgz
    md5: 17a3a1846433ad26acb95da02f93af93
  un_2000:
    url: https://www.statmt.org/wmt13/training-parallel-un.tgz
    sha256: 29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47
    size: 2365634246
  giga_fren:
    url: https://www.statmt.org/wmt10/training-giga-fren.tar
    sha256: 3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a
    size: 2595102720
  wmt_dev:
    url: https://data.statmt.org/wmt19/translation-task/dev.tgz
    sha256: 7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7
    size: 38654961
  wmt14_test:
    url: https://www.statmt.org/wmt14/test-full.tgz
    md5: a8cd784e006feb32ac6f3d9ec7eb389a
  wmt16_test:
    url: https://data.statmt.org/wmt16/translation-task/test.tgz
    md5: 3d809cd0c2c86adb2c67034d15c4e446
  wmt17_test:
    url: https://data.statmt.org/wmt17/translation-task/test.tgz
    md5: 86a1724c276004aa25455ae2a04cef26

  ntrex_zh:
    url: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a/NTREX-128/newstest2019-ref.zho-CN.txt
    sha256: 8bcd6f0868d33f26c8da12f55a82f66088a7b60a5f7b0b1a99dcec51daa8054a
    size: 241603
  ntrex_ja:
    url: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a/NTREX-128/newstest2019-ref.jpn.txt
    sha256: 4debd275d04414b71c95bad5f68e7275174e32a4ed33ece1b9a43a227aea2fca
    size: 328104

  multi30k_train_de:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
    sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    size: 637044
  multi30k_train_en:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
    sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
    size: 568929
  multi30k_train_fr:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.fr.gz
    sha256: 622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c
    size: 604242
  multi30k_val_de:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
    sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    size: 24681
  multi30k_val_en:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
    sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
    size: 21650
  multi30k_val_fr:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.fr.gz
    sha256: ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9
    size: 23001
  multi30k_2016_de:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
    sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
    size: 22890
  multi30k_2016_en:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
    sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
    size: 21077
  multi30k_2016_fr:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.fr.gz
    sha256: 6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90
    size: 22310
  multi30k_2017_de:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.de.gz
    sha256: a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee
    size: 21471
  multi30k_2017_en:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.en.gz
    sha256: 76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074
    size: 19138
  multi30k_2017_fr:
    url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.fr.gz
    sha256: 3ba671ceb2299f3304ffafefea7a833d08632fbaf0ba18546f8a2ec2391af496
    size: 20434
