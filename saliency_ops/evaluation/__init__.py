"""How far to trust an explanation: the games, the metrics, interventions, and the pilot that chooses a layer."""
