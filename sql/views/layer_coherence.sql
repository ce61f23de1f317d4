-- How well each layer's hidden states decode: the mean probability that the decoder gives to any of the input's
-- tokens, and to the token at the same position.
create or replace temp view layer_coherence as
select run_id, runs.audit, runs.model, runs.window_start, layers.* exclude (run_id)
from _stored_whole('coherence') as layers
inner join runs using (run_id);
