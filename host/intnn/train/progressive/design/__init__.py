"""What is chosen for a table before its network is trained. See docs/trainer.md.

Start with choice.py, which calls the rest in this order:

    targets.py         decides whether targets are learnt as logarithms (logarithms.py)
    differences.py     takes sums of inputs that move together, which combinations.py finds
    ensemble.py        chooses among the networks of learners.py and the trees of tree_learners.py
    teacher.py         trains those that were chosen on all the rows
    transfer.py        makes up rows near the real ones, and has the teacher label them
    students.py        chooses the shape that is to learn from those, and whether it gets curves
    curve_learning.py  learns the curves, which curves.py cuts down and folds into the model

effort.py decides how many rows and steps each of these gets.
"""
