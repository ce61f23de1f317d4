-- Whether a head finds stretches of a text, in place of a row of classes. Its `predicted` and `label` are no classes.
create or replace temp macro _finds_spans(head) as head in ('question-answering', 'token-classification');
