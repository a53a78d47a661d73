mod built_in;
mod check;
mod models;
mod mutations;
mod progress;
mod readable_rules;
