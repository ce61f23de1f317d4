-- Each class's first words, as the report lists them. The class with the most text comes first.
select
    explainer,
    method,
    target,
    coalesce(min_by(word, rank, $word_count) filter (weight > 0 and doc_count >= $min_doc_count), []) as words
from class_words
where run_id = $run_id
group by explainer, method, target
order by method != 'gates', explainer, sum(doc_count) desc, target
