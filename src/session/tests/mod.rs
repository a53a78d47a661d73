mod check;
mod progress;
