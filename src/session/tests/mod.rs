mod built_in;
mod check;
mod mutations;
mod progress;
mod readable_rules;
