"""The ledger of work, the broker that delivers it, and the store that holds its files."""
