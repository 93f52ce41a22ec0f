"""One parser for each kind of phrase: number, quantity, header, shape, date, GPU and baseline."""
