"""GPT-2 learns to answer an instruction and stop, with LoRA, in one pass over 1,100 of them.

The data is instruction-data.json of Raschka's LLMs-from-scratch, as instructions/instructions.json.

    lingo generate gpt2_instructions.star --temperature 0 --prompt $'### Instruction:\\nName a fruit.\\n\\n### Response:\\n'
"""

load("@lingo//adapters/lora.star", "lora")
load("@lingo//models/gpt2.star", "gpt2")
load("@lingo//transforms/instructions.star", "Instructions")

SOURCE = "hf://openai-community/gpt2@607a30d783dfa663caf39e06633721c8d4cfcd7e"

def _instructions(portion):
    tokenizer = PretrainedTokenizer(model = SOURCE, vocab_size = 50257)
    return Records(
        file_pattern = "data://instructions/instructions.json",
        transforms = [Instructions()],
        features = {"inputs": TextFeature(column = "output", prompt = "prompt", tokenizer = tokenizer)},
        portion = portion,
        portion_by = ["instruction"],
        batch_size = 8,
        bucket_upper_bound = [32, 40, 48, 64, 96],
    )

def experiment(rank = 8):
    model = gpt2(
        SOURCE,
        name = "gpt2_instructions",
        input = {"train": _instructions([0, 0.95]), "test": _instructions([0.95, 1])},
        train = Train(
            max_epochs = 1,
            learning_rate = 1e-3,
            lr_schedule = CosineSchedule(warmup_steps = 10),
            optimizer = AdamW(),
            clip_gradient_norm_to_value = 1,
            summary_interval_steps = 10,
        ),
    )
    return lora(model, rank = rank, alpha = 2 * rank)
