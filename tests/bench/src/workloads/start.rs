//! From the host's start until every plugin has its caches and runs, with modules that are already
//! compiled.

use super::{millis, published};
use crate::Bench;
use crate::contender::Contender::Oarlock;
use crate::contender::Logic;
use crate::plugins::Plugins;
use crate::report::{Figure, Report};
use anyhow::Result;

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let count = bench.size.modules;
    let mut one = Figure::new("From start until one plugin runs", "ms");
    let mut many = Figure::new(format!("The same, until {count} run"), "ms");
    let publication = published(bench).await?;
    for _ in 0..bench.size.runs {
        for (figure, count) in [(&mut one, 1), (&mut many, count)] {
            let plugins =
                Plugins::new(&bench.programs)?.with(Logic::Publish(&publication.name), count)?;
            let host = plugins.compiled().await?.start()?;
            let all_running_at = host.revisions(count).await?;
            figure.add(Oarlock, millis(all_running_at - host.started_at));
        }
    }
    report.target(
        format!("Start with {count} modules, against one"),
        many.over(&one),
        2.0,
    );
    report.figures.extend([one, many]);
    Ok(())
}
