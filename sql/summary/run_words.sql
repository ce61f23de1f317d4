-- The words of these runs. A word that is common enough to be tested as a shortcut may also be shown.
with counts as (
    select word, sum(doc_count) as doc_count
    from _class_shares
    group by word, explainer
)

select word, max(doc_count) >= $min_doc_count as is_common
from counts
group by word
