"""FUNMT: the model with its reverse decoder, and the criterion and task that train it."""
