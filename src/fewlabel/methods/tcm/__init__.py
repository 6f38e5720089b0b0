"""Ho and Wechsler's transductive confidence machine, and their active selection of training rows."""
