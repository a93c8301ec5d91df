"""`lfe benchmark`: `compare` is for users' tables, and `experiments` for our published figures."""
