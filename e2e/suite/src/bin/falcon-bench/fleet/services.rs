//! The processes of an instance's four Deployments, as the node sees them.

use anyhow::{Context, Result, ensure};
use falcon_e2e::eventually;
use falcon_e2e::sandbox::{self, var};
use jiff::Timestamp;
use serde_json::Value;

const SERVICES: [&str; 4] = ["scheduler", "reconciler", "mirrorz-publisher", "admin-gateway"];

pub struct Usage {
    pub service: &'static str,
    pub pid: f64,
    pub pss_kib: f64,
    /// The part of that which is not code.
    pub heap_kib: f64,
    pub peak_kib: f64,
    pub cpu_micros: f64,
}

pub struct Pod(Value);

/// Of the sandbox's own instance.
pub fn usage() -> Vec<Usage> {
    SERVICES.map(|service| usage_of(&var("FALCON_NAMESPACE"), service)).into()
}

pub fn usage_of(namespace: &str, service: &'static str) -> Usage {
    let script = r#"
        for process in /proc/[0-9]*; do
            [[ $(readlink "$process/exe") == */$2 ]] && grep -qzx "POD_NAMESPACE=$1" "$process/environ" || continue
            echo "${process#/proc/}"
            awk '/^(Pss|Pss_Anon|VmHWM):/ {print $2}' "$process"/{smaps_rollup,status}
            awk '{sum += $1} END {printf "%.0f\n", sum / 1000}' "$process"/task/*/schedstat
        done"#;
    let output = sandbox::run("in-node", &["bash", "-c", script, "bash", namespace, service]);
    let numbers = Vec::from_iter(output.lines().filter_map(|line| line.parse().ok()));
    let [pid, pss_kib, heap_kib, peak_kib, cpu_micros] = numbers[..] else {
        panic!("not one {service} runs: {output}")
    };
    Usage { service, pid, pss_kib, heap_kib, peak_kib, cpu_micros }
}

/// So that no earlier work is in their memory.
pub fn replace_pods() {
    let components = format!("--selector=app.kubernetes.io/component in ({})", SERVICES.join(","));
    kubectl(&["delete", "pods", &components]).expect("deleting the services' pods");
    for service in SERVICES {
        eventually("a new pod", || Pod::of(service).and_then(|pod| pod.wait_ready()));
    }
    let session = format!("{}/oauth/session", var("FALCON_ADMIN_URL"));
    eventually("the gateway", || sandbox::try_run("curl", &["--fail", "--noproxy", "*", "--max-time", "2", &session]));
}

/// Gives the pods as they were before.
pub fn kill_all() -> [Pod; 4] {
    let pods = SERVICES.map(|service| Pod::of(service).expect("a service's pod"));
    std::thread::scope(|scope| {
        for pod in &pods {
            scope.spawn(|| sandbox::run("sandbox-kill-container", &[&var("FALCON_NAMESPACE"), pod.name()]));
        }
    });
    pods
}

pub fn kubectl(arguments: &[&str]) -> Result<String> {
    sandbox::try_run("kubectl", &[&["--namespace", &var("FALCON_NAMESPACE")], arguments].concat())
}

impl Pod {
    pub fn of(service: &str) -> Result<Pod> {
        let pods =
            kubectl(&["get", "pods", "--output=json", &format!("--selector=app.kubernetes.io/component={service}")])?;
        let pod = serde_json::from_str::<Value>(&pods)?.pointer_mut("/items/0").map(Value::take);
        pod.map(Pod).with_context(|| format!("{service} has no pod"))
    }

    fn name(&self) -> &str {
        self.0["metadata"]["name"].as_str().unwrap_or_default()
    }

    fn wait_ready(&self) -> Result<String> {
        kubectl(&["wait", "--for=condition=Ready", "--timeout=10s", "pod", self.name()])
    }

    pub fn memory_limit_mib(&self) -> Option<f64> {
        self.0["spec"]["containers"][0]["resources"]["limits"]["memory"].as_str()?.strip_suffix("Mi")?.parse().ok()
    }

    /// Needs no API server.
    pub fn fetch(&self, port: u16, path: &str) -> String {
        let url = format!("http://{}:{port}{path}", self.0["status"]["podIP"].as_str().unwrap_or_default());
        sandbox::run("in-node", &["curl", "--fail", "--silent", "--show-error", "--max-time", "5", &url])
    }

    /// Of the container that has replaced the one in `self`, by its own log.
    pub fn seconds_to_ready(&self) -> Result<f64> {
        let restarts = |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
        let now = serde_json::from_str(&kubectl(&["get", "pod", self.name(), "--output=json"])?)?;
        ensure!(restarts(&now) > restarts(&self.0), "{} hasn't restarted", self.name());
        self.wait_ready()?;
        let log = kubectl(&["logs", self.name()])?;
        let time_of = |message: &str| {
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let line =
                lines.find(|line| line["message"] == message).with_context(|| format!("no {message:?} in {log}"))?;
            anyhow::Ok(line["timestamp"].as_str().unwrap_or_default().parse::<Timestamp>()?)
        };
        Ok(time_of("ready")?.duration_since(time_of("starting")?).as_secs_f64())
    }
}
