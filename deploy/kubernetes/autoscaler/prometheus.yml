# For your Prometheus. Whichever coordinator answers reports the whole queue.
scrape_configs:
  - job_name: benchfleet
    scrape_interval: 15s
    scheme: https
    tls_config: {ca_file: benchfleet/ca.crt}
    # From `benchctl tokens create --role read`.
    authorization: {credentials_file: benchfleet/read.token}
    static_configs:
      - targets: ["coordinator.benchfleet.svc:7421"]
