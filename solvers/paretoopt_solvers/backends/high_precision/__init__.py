"""The `decimal` backend: the reference for polyhedral unions under the Bernoulli and Poisson kl."""
