#!/usr/bin/env bash
# Adds to libs/link/hot-functions.txt: what the running sandbox's services call on an ordinary day, by callgrind.
# It ends by deleting every Mirror there.
source "$(dirname "$0")/lib.sh"
# shellcheck source=/dev/null
source "$LOCAL/env"

SERVICES=(scheduler reconciler mirrorz-publisher admin-gateway)
VALGRIND=/usr/libexec/valgrind
CALLGRIND=$VALGRIND/callgrind-amd64-linux
TRACES=$LOCAL/traces
LIST=$CHECKOUT/libs/link/hot-functions.txt

k() { kubectl --namespace "$FALCON_NAMESPACE" "$@"; }
fetch() { curl --fail --silent --show-error --max-time 10 --noproxy '*' "$@"; }
roll_out() { k rollout status --timeout 180s deployment "${SERVICES[@]/#/falcon-}"; }

# More than a page of a list. They are paused, so only those that are asked to sync have pods.
add_crowd() {
    local n
    k apply --filename "$CHECKOUT/examples/own-pods-nginx.yaml"
    for n in {1..40}; do
        sed "s|^  name: demo$|  name: crowd-$n\n  annotations: {mirrors.zjusct.io/sync-paused: 'true'}|" "$CHECKOUT/examples/own-pods.yaml"
        echo ---
    done | k apply --filename -
}

trace() {
    local service
    for service in "${SERVICES[@]}"; do
        k patch deployment "falcon-$service" --patch-file /dev/stdin <<PATCH
spec:
  template:
    spec:
      volumes: [{name: valgrind, hostPath: {path: $VALGRIND}}, {name: traces, hostPath: {path: "$TRACES"}}]
      containers:
        - name: $service
          volumeMounts: [{name: valgrind, mountPath: $VALGRIND}, {name: traces, mountPath: /tmp}]
          env: [{name: VALGRIND_LAUNCHER, value: $CALLGRIND}]
          command: [$CALLGRIND, --tool=callgrind, --vgdb=no, --demangle=no, --compress-strings=no,
            --callgrind-out-file=/tmp/$service.out,
            $(k get deployment "falcon-$service" --output 'jsonpath={range ..command[*]}{@},{end}')]
PATCH
    done
    roll_out
}

stop_tracing() {
    k rollout undo deployment "${SERVICES[@]/#/falcon-}"
    roll_out
    for service in "${SERVICES[@]}"; do wait_until 60 "the trace of $service" grep -q '^totals:' "$TRACES/$service.out"; done
}

work() {
    local command service address asset
    falconctl sync crowd-{1..6}
    "$SCRIPTS/demo.sh"
    for _ in 1 2; do
        date >>"$UPSTREAM_DIR/demo/hello.txt"
        falconctl sync demo --wait
    done
    for command in list queue charts "get --manifest demo" {get,explain,logs,history,generations,pause,resume,rollback,unpin}" demo"; do
        # shellcheck disable=SC2086
        falconctl $command
    done
    # The first is ended, and the others are refused.
    for command in "timeout 3 falconctl watch" "falconctl "{abort,approve}" demo"; do $command || true; done
    asset=$(fetch "$FALCON_ADMIN_URL/" | grep -om1 '/assets/[^"]*')
    fetch --compressed "$FALCON_ADMIN_URL"{/oauth/session,"$asset"} "$FALCON_URL"/{mirrorz,tunasync}.json
    # As the WebUI calls, each with an empty message.
    head --bytes 5 /dev/zero | fetch --data-binary @- --header 'Content-Type: application/grpc-web+proto' \
        --oauth2-bearer "$(falconctl token)" "$FALCON_ADMIN_URL"/falcon.admin.v1.AdminService/{GetSession,GetForecast,GetStorage,ListMirrors}
    for service in "${SERVICES[@]}"; do
        address=$(k get pods --selector "app.kubernetes.io/component=$service" --output 'jsonpath={..podIP}')
        in-node curl --fail --silent --show-error --max-time 10 "http://$address:8080/metrics"
    done
    k delete mirrors --all --timeout 180s
    k delete --filename "$CHECKOUT/examples/own-pods-nginx.yaml"
}

[[ -x $CALLGRIND ]] || die "$CALLGRIND is missing: install valgrind, on an amd64 machine"
rm -rf "$TRACES"
install -d -m 777 "$TRACES"
step "Adding Mirrors" add_crowd
step "Starting the services under callgrind" trace
step "Using them" work
step "Collecting the traces" stop_tracing
# Only Rust's functions have a section each. What changes between builds is cut off: a symbol's hash, and the number of
# a copy. All destructors count, as they are small, and any may run some day.
sed -En "s/^fn=((_ZN|_R)[^']*).*/\1/p" "$TRACES"/*.out |
    sed -E 's/17h[0-9a-f]{16}E.*/17h/; s/\.[0-9]+$//; s/^(_ZN4core3ptr).*/\1/' |
    LC_ALL=C sort --unique --output "$LIST" - "$LIST"
rm -r "$TRACES"
wc --lines "$LIST"
