create or replace temp macro _files(name) as getvariable('saliency_files')[name];
