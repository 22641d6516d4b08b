"""Downloads the published models that tests read, into Hugging Face's cache."""

from huggingface_hub import snapshot_download

WHOLE: list[str] = [
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "google-t5/t5-small",
    "google/vit-base-patch16-224",
    "microsoft/resnet-50",
    "openai-community/gpt2",
    "sentence-transformers/all-MiniLM-L6-v2",
]
TOKENIZER_ONLY: list[str] = [
    "FacebookAI/xlm-roberta-base",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-uncased",
]

for name in WHOLE + TOKENIZER_ONLY:
    weights = ["model*.safetensors"] if name in WHOLE else []
    snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.jinja", *weights], ignore_patterns=["onnx/*"])
