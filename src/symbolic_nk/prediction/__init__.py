"""What a kernel predicts from data: the trained wide network, or the Bayesian posterior."""
