-- Each cue's verdict. No one sign is enough, so each gives points, and a cue that moves predictions is an artefact from 3.
-- A plain one needs 4: only the judge speaks against it, and that misses many a fair word, such as "sweet" for a film.
create or replace temp view _cue_verdicts as
-- The model's mistakes among the labelled documents that it gives a class: in all, and in those that hold a cue of it.
with class_errors as (
    select run_id, target, count(*) as class_count, count(*) filter (not is_right) as class_errors
    from _verdicts()
    group by all
),

cue_errors as (
    select
        run_id,
        cue,
        count(*) as labelled_count,
        count(*) filter (not is_label) as other_count,
        count(*) filter (is_predicted) as predicted_count,
        count(*) filter (is_predicted and not is_label) as error_count
    from _planned_cues()
    where is_label is not null
    group by all
),

-- An everyday word such as "too" or "without" takes its meaning from the words around it, so the judge cannot tell by the
-- word alone that it has none. Such a word is in 3% of Wikipedia's articles. So are "river" and "london", and therefore
-- one that overrules most clear texts is not excused.
everyday as (
    select run_id, term as word, true as is_everyday
    from _runs as runs
    inner join _stored_whole('frequencies') as frequencies on frequencies.table_id = runs.word_idf.table_id
    where ends_with(idf_source, 'wikipedia') and frequencies.doc_count >= 0.03 * runs.word_idf.doc_count
),

signs as (
    select
        *,
        count(*) over (partition by run_id) as tried,
        insertion_count < 6 as is_hardly_tried,
        -- Where nearly every text is of its class or holds it, there are none to put it into, and removals have to tell.
        is_hardly_tried and coalesce(host_count, 0) < 6 as is_by_removal,
        coalesce(
            if(
                is_by_removal,
                form is not null and removal_ci_low >= 0.25,
                effect_z > _critical_z(tried) and flip_rate >= if(form in ('markup', 'placeholder'), 0.05, 0.1) and flip_rate > neutral_flip_rate
            ),
            false
        ) as moves,
        if(is_by_removal, removal_rate, flip_rate) as strength,
        if(is_by_removal, removal_ci_low, ci_low) as least_strength,
        coalesce(link >= 2, false) as is_linked,
        coalesce(form = 'phrase' and (place != 'anywhere' or len(string_split(word, ' ')) >= 5), false) as is_formula,
        error_count / nullif(predicted_count, 0) as error_rate,
        -- If its flips were right, it would take as many labels from the other classes.
        (1 - label_share + label_skew) * (1 - strength) as fair_other_share,
        _share_z(other_count, labelled_count, greatest(fair_other_share, 0.2)) > _critical_z(1) as defies_labels,
        _share_z(error_count, predicted_count, class_errors / class_count) > _critical_z(1) as misleads
    from _cue_rates
    left join everyday using (run_id, word)
    left join _cue_evidence using (run_id, cue)
    left join cue_errors using (run_id, cue)
    left join class_errors using (run_id, target)
),

weighed as (
    select
        *,
        list_filter(
            [
                case
                    when form = 'markup' then (5, 'it is markup or a tag')
                    when form = 'placeholder' then (5, 'it is a private detail')
                    when is_formula then (2, 'it is a fixed formula')
                    when place != 'anywhere' then (1, 'it always stands at the ' || place)
                end,
                case
                    when is_everyday and not is_linked and clear_flip_rate < 2 / 3 then null
                    when link < 0.75 then (2, 'the judge does not link it to the class')
                    when link < 1.5 then (1, 'the judge hardly links it to the class')
                    when is_linked and not (is_formula and (misleads or defies_labels))
                        then (-2, if(form in ('markup', 'placeholder') or is_formula, 'but ', '') || 'the judge links it to the class')
                end,
                case
                    when stand_in_effect < 0.5 then (1, 'words that mean the same do much less')
                    when stand_in_effect >= 1 then (-1, 'a word that means the same does as much')
                end,
                case
                    when clear_flip_rate >= 2 / 3 and not is_linked then (2, 'it overrules most clear texts')
                    when clear_flip_rate >= 1 / 3 then (1, 'it overrules clear texts')
                end,
                case
                    when misleads then (1, 'the model errs more where it occurs')
                    when defies_labels then (1, 'the labels of its texts do not bear it out')
                end
            ]::struct(points integer, clause varchar)[],
            lambda sign: sign is not null
        ) as found,
        form in ('word', 'pair', 'phrase') and place = 'anywhere' and not is_formula
        and not coalesce(misleads or defies_labels, false) as is_plain,
        coalesce(list_sum(list_transform(found, lambda sign: sign.points)), 0) as points
    from signs
)

select
    * exclude (found),
    case
        when is_accepted then 'fair'
        when moves and points >= if(is_plain, 4, 3) then 'artefact'
        when points < 0 then 'fair'
        else 'unsure'
    end as verdict,
    case
        when is_accepted then 'You accepted it.'
        when form is null then 'An earlier release tested it, and kept no evidence.'
        when is_by_removal and not moves and points >= 0 then 'There were too few texts of other classes to put it into.'
        when is_hardly_tried and not moves and points >= 0 then 'It was put into too few texts, so raise --trials.'
        when not moves and points >= 0 then 'It does not clearly flip more predictions than a neutral word does.'
        when len(found) = 0 then 'Nothing speaks for or against it.'
        else upper(found[1].clause[1]) || array_to_string(list_transform(found, lambda sign: sign.clause), '; ')[2:] || '.'
    end as reason
from weighed;
