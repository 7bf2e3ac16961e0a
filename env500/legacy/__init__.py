"""What files and pickles from earlier releases need in order to open. Only loaders import it."""
