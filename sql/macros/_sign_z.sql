-- How clearly `wins` outnumber `losses` where either was as likely, as a z-score: the root of the likelihood-ratio
-- statistic, and 0 if they do not. Half a win counts as a loss, which keeps it sound for small counts.
create or replace temp macro _sign_z(wins, losses) as
case
    when wins - 1 > losses
        then sqrt(2 * greatest(0, _log_likelihood(wins - 0.5, wins + losses) + (wins + losses) * ln(2)))
    else 0
end;
