mod analysis;
mod js;
mod model;
mod output;
mod project;
mod say;
mod source;
#[cfg(test)]
mod testing;
