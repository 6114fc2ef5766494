"""Two training steps of a small BERT with random weights, on a padded batch."""

import torch
from transformers import BertConfig, BertForSequenceClassification

torch.manual_seed(0)
config = BertConfig(
    vocab_size=512,
    hidden_size=128,
    intermediate_size=256,
    num_hidden_layers=2,
    num_attention_heads=2,
)
model = BertForSequenceClassification(config).cuda().train()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
tokens, labels = torch.randint(1, 512, (4, 64)).cuda(), torch.tensor([0, 1, 1, 0]).cuda()
mask = (torch.arange(64) < torch.tensor([[64], [48], [33], [20]])).long().cuda()
for _ in range(2):
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(input_ids=tokens, attention_mask=mask, labels=labels).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"loss {loss.item():.2g}")
