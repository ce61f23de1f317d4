-- Each word's part of a document's positive scores for a predicted class, averaged over the explainers.
-- `excess` is what it has beyond an even part. `place` is where it scores highest.
create temp table word_shares as
with scores as (
    select
        *,
        greatest(score, 0) / nullif(sum(greatest(score, 0)) over document, 0) as share,
        1 / count(*) over document as even_share
    from word_scores
    where md5_number_lower($seed || ':' || row_index) / 2 ^ 64 <= $share
    window document as (partition by row_index, target, explainer)
)

select
    row_index,
    target,
    word,
    round(sum(share) / count(distinct explainer), 9) as share,
    round(sum(share - even_share) / count(distinct explainer), 9) as excess,
    arg_max({'segment': segment, 'char_start': char_start, 'char_end': char_end}, (score, char_start)) as place
from scores
inner join (select row_index, predicted_classes from _stored('documents')) as documents using (row_index)
where share is not null and list_contains(predicted_classes, target)
group by row_index, target, word
