"""The notions of the paper as formulas, with their definitions and the textbook facts about them."""
