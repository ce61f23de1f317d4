-- A word in each window and class, the class in which it weighs most first. As in class_words, an erasure that is under
-- way hides what only its documents may hold.
select run_id, target as class, doc_count / target_doc_count as share, score_sum / doc_count as score
from _stored_whole('word_sums')
where run_id in $run_ids and explainer = $explainer and word = $word and doc_count > len(_hidden())
order by sum(score_sum) over (partition by target) desc, target
