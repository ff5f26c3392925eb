import torch

from slicebound.reader import read_ensemble

ensemble = read_ensemble("results/loaves", d=20, n=60, projection=0)
print(ensemble.weights.shape, ensemble.samples.x.shape, ensemble.train_loss.shape)

member, sample = ensemble.member(7), ensemble.samples[7]
predictions = member(torch.tensor(sample.x, dtype=torch.float32)).argmax(dim=1).numpy()
print((predictions != sample.y).mean() == ensemble.train_loss[7].mean())
