-- Each word's scores, summed over the documents in which a class was explained, and weighted by its IDF.
create or replace temp view class_words as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    sums.explainer,
    sums.method,
    sums.target,
    sums.word,
    sums.doc_count,
    sums.score_sum,
    _idf(frequencies.doc_count, runs.word_idf.doc_count) as idf,
    idf * sums.score_sum as weight,
    -- A filter reaches the files only if its column is in the partition.
    row_number() over (
        partition by run_id, runs.audit, runs.model, runs.window_start, sums.explainer, sums.method, sums.target
        order by weight desc, sums.word
    ) as rank
from read_parquet(_files('word_sums'), hive_partitioning = false, filename = true) as sums
inner join (select * from _sum_files inner join _runs using (run_id)) as runs using (run_id, filename)
left join _stored_whole('frequencies') as frequencies
    on runs.word_idf.table_id = frequencies.table_id and sums.word = frequencies.term
-- Until an erasure is finished, this hides whatever only its documents may hold.
where sums.doc_count > runs.erasing_count;
