"""The least Hydra application, whose config is the twin of experiments/lenet5.star.

It imports no framework and declares no schema, which both favour Hydra.
"""

import hydra


@hydra.main(version_base=None, config_path="conf", config_name="lenet5")
def main(config):
    print(config.name)


if __name__ == "__main__":
    main()
