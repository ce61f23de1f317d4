-- The watched words that speak for a class and rank high in it, each by the explainer that ranks it highest.
with ranked as materialized (
    select explainer, target, word, doc_count, weight, rank from class_words where run_id = $run_id
)

select distinct on (target, word) explainer, target, word, doc_count, rank
from ranked
where word in $words and rank <= $rank and doc_count >= $min_docs and weight > 0
order by rank, target, word, explainer
