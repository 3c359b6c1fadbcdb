# The built-in corpora. They are fetched or generated when a study needs them.
datasets:
  demo:
    description: German-like sentences from a small seeded grammar, into English.
    languages: [de, en]
    generated: {train: 8000, valid: 200, test: 500}
    bpe_merges: 1000

  # Flickr30K's terms apply: non-commercial research and education, and no redistribution.
  multi30k:
    description: >-
      Image captions, German to English (Elliott, Frank, Sima'an and Specia 2016; the 2017 test
      set by Elliott et al. 2017).
    languages: [de, en]
    bpe_merges: 4000
    train:
      source:
        url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.de.gz
        sha256: 726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
        size: 637044
      target:
        url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.en.gz
        sha256: d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
        size: 568929
    valid:
      source:
        url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.de.gz
        sha256: f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
        size: 24681
      target:
        url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.en.gz
        sha256: 14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
        size: 21650
    test:
      test2016:
        source:
          url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.de.gz
          sha256: 9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
          size: 22890
        target:
          url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.en.gz
          sha256: 611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
          size: 21077
      test2017:
        source:
          url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.de.gz
          sha256: a2c89666db00c495cd8513b9d708d5a3acc205d7de312ef2bf5fb7ebc1540aee
          size: 21471
        target:
          url: https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.en.gz
          sha256: 76a444ee25172e72695cddb13ae4a3bda59430617be88e0bb46b60504f054074
          size: 19138
