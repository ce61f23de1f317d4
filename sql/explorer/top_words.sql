-- As class_words weighs them, over the documents in the table `picked`. A word needs two, unless there is only one.
with sums as (
    select target, word, run_id, count(distinct row_index) as doc_count, sum(score) as score_sum
    from (from word_scores where explainer = $explainer and list_contains($rows::bigint[], row_index))
    semi join picked using (run_id, row_index)
    group by all
)

select
    target,
    word,
    sum(sums.doc_count)::bigint as doc_count,
    sum(_idf(frequencies.doc_count, runs.word_idf.doc_count) * score_sum) as weight
from sums
inner join _runs as runs using (run_id)
left join _stored_whole('frequencies') as frequencies on runs.word_idf.table_id = frequencies.table_id and word = term
group by target, word
having weight > 0 and sum(sums.doc_count) >= least(2, (select count(*) from picked))
qualify row_number() over (partition by target order by weight desc, word) <= 10
order by sum(weight) over (partition by target) desc, target, weight desc, word
