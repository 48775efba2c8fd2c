mod analysis;
mod js;
mod model;
mod project;
mod say;
mod source;
#[cfg(test)]
mod testing;
