"""The word-level LSTM of Zaremba, Sutskever and Vinyals (2014), on the Penn Treebank.

ptb_small.star, ptb_medium.star and ptb_large.star give it the three published sizes.
Needs ptb/ptb.{train,valid,test}.txt in a data folder; see docs/data.md.
"""

_FILE = "data://ptb/ptb.%s.txt"

def word_lstm(name, units, seq_len, init_scale, dropout, clip_norm, epochs, flat_epochs, decay):
    """Returns two LSTM layers between an embedding and a softmax, with dropout around each."""
    words = WordTokenizer(vocab_from = _FILE % "train", vocab_size = 10000)
    drop = [Dropout(rate = dropout)] if dropout else []
    return LanguageModel(
        name = name,
        input = {
            split: TextStream(file_pattern = _FILE % split, tokenizer = words, batch_size = 20, seq_len = seq_len)
            for split in ("train", "valid", "test")
        },
        embedding = Embedding(dim = units),
        layers = drop + 2 * ([LSTM(units = units)] + drop),
        params_init = UniformInit(scale = init_scale),
        # The published rate and clipping assume a loss that is summed over time.
        loss_per = "sequence",
        train = Train(
            max_epochs = epochs,
            learner = Learner(
                optimizer = SGD(),
                learning_rate = 1.0,
                lr_schedule = EpochDecaySchedule(flat_epochs = flat_epochs, decay = decay),
                clip_gradient_norm_to_value = clip_norm,
            ),
        ),
    )
