-- For each cell of the confusion matrix, how much each word speaks for the predicted class rather than the label.
create or replace temp view confusion_words as
select * from _confusion_words();
