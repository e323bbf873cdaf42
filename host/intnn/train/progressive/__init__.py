"""The default trainer: fit in floats, then fix the weights to whole numbers a few at a time. See docs/trainer.md.

Start with trainer.py, which calls the rest in this order:

    design/          chooses the shape and the curves, and makes the transfer set that the network learns from
    blocks.py        standardises the rows, and deals them into blocks and folds
    plan.py          decides how many steps each stage gets
    tuning.py        without a transfer set, chooses the hyperparameters by the cross-validation of validation.py
    added_rows.py    adds rows that wider float networks have labelled
    bits.py          chooses the width of the activations
    restarts.py      trains several times with those choices, and keeps the best
    deploy.py        turns the result into a Model

Each training is a TrainingRun (run.py), which changes a TrainableNetwork (network.py) and rounds its weights (grid.py).
A float network can also learn curves (trainable_curves.py), between the knots of knots.py.
conversion.py holds what is particular to starting from a given float network.
"""
