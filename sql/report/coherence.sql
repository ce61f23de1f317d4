select layer, coherence, own_probability from layer_coherence where run_id = $run_id order by layer
