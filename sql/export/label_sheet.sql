-- `corrected` is for the person who reviews the sheet.
select
    issues.rank,
    issues.doc_id,
    issues.label,
    issues.suggested,
    null::varchar as corrected,
    round(issues.score, 4) as score,
    array_to_string(issues.words, ', ') as words,
    documents.text,
    documents.text_pair,
    documents.image,
    row_index
from label_issues as issues
inner join documents using (run_id, row_index)
order by issues.rank
