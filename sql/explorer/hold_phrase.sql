-- Several queries ask for the same phrase, so on this connection the macro gives what it has found once.
create temp table _held as from phrase_scores($words) where explainer = $explainer;
create temp macro phrase_scores(wanted) as table from _held
