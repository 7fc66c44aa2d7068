"""Is a transformer's Δ to dMMSE at M = 2 set by the pool, by the seed or by the initialisation?

Δ is the mean squared difference of their predictions, and M is the number of tasks in the pool.
This trains the default model on each of three pools, from three starts, in about half an hour.
"""

from itertools import product

import ridgelab
from ridgelab.icl.models.transformer import new_transformer
from ridgelab.studies.transformer.config import Transformer

POOLS = [0, 10, 9]  # the study's, whose two tasks are far apart; a typical one; a close one
STARTS = [("fan_in", 0), ("fan_in", 1), ("gpt2", 0)]


def main() -> None:
    config = Transformer()
    setting = dict(config.setting)
    print("pool  ‖w₁ − w₂‖²/D  initialisation  replicate  Δ on pool  Δ on gaussian")
    for index, (initialisation, replicate) in product(POOLS, STARTS):
        pool = ridgelab.sample_pool(config.setting.dim, 2, index=index)
        model = dict(config.model) | {"initialisation": initialisation}
        network, _ = new_transformer(setting, model, seed=0, replicate=replicate)
        recipe = config.training.model_dump(include={"steps", "batch_size", "learning_rate"})
        ridgelab.train(network, **setting, **recipe, pool=pool, replicate=replicate, device="cpu")
        summary = ridgelab.evaluate(network, **setting, pool=pool).summary
        on_pool, on_gaussian = summary[summary.estimator == "model"].delta_dmmse
        apart = (pool[0] - pool[1]).square().mean()
        print(
            f"{index:4}  {apart:12.2f}  {initialisation:14}  {replicate:9}  "
            f"{on_pool:9.4f}  {on_gaussian:13.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
