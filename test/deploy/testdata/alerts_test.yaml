rule_files: [../../../deploy/monitoring/alerts.yaml]
tests:
  - name: A healthy site with a cold cache is quiet
    interval: 1m
    input_series:
      - {series: 'headroom_view_stale{source="omni"}', values: 0x60}
      - {series: 'headroom_memory_bytes{host="nas",line="free"}', values: 0x60}
      - {series: 'headroom_arc_size_bytes{host="nas"}', values: 2+0x60}
      - {series: 'headroom_arc_floor_bytes{host="nas"}', values: 8+0x60}
      - {series: 'headroom_refusals_total{reason="store"}', values: 3+0x60}
      - {series: 'headroom_adapter_blocked{cluster="dev",by="omni"}', values: 0x60}
      - {series: 'headroom_adapter_silent{cluster="dev"}', values: 0x60}
      # A certificate that lives for a day is always near its end, and a token is changed at one end first.
      - {series: 'headroom_credential_expiry_timestamp_seconds{credential="TLS certificate",holder="oracle"}', values: 86400+0x60}
      - {series: 'headroom_credential_expiring{credential="TLS certificate",holder="oracle"}', values: 0x60}
      - {series: 'headroom_credential_refused{credential="oracle token",holder="karpenter",cluster="dev"}', values: 0x35 1x3 0x20}
      # A limit refuses growth all the time, and a handover takes ten minutes.
      - {series: 'headroom_refusals_total{reason="share"}', values: 0+5x60}
      - {series: 'headroom_intended_refusals_total{reason="share"}', values: 0+5x60}
      - {series: 'headroom_overdue_machines{cluster="dev",host="nas",reason="host"}', values: 0x35 2x10 0x15}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 50m, exp_samples: []}
  - name: Each trouble has its alert
    interval: 1m
    input_series:
      - {series: 'headroom_view_stale{source="omni"}', values: 1+0x60}
      - {series: 'headroom_memory_bytes{host="nas",line="free"}', values: -1+0x60}
      - {series: 'headroom_arc_size_bytes{host="nas"}', values: 9 2+0x60}
      - {series: 'headroom_arc_floor_bytes{host="nas"}', values: 8+0x60}
      - {series: 'headroom_refusals_total{reason="store"}', values: _x45 1+0x15}
      - {series: 'headroom_adapter_machines{cluster="dev",group="a",state="stuck"}', values: 1+0x60}
      - {series: 'headroom_adapter_blocked{cluster="dev",by="omni"}', values: 1+0x60}
      - {series: 'headroom_overdue_machines{cluster="dev",host="nas",reason="host"}', values: 1+0x60}
      - {series: 'headroom_adapter_silent{cluster="dev"}', values: 1+0x60}
      # One key has 20 days left, and another, which two clusters share, has one.
      - {series: 'headroom_credential_expiry_timestamp_seconds{credential="Omni key",holder="oracle"}', values: 1728000+0x60}
      - {series: 'headroom_credential_expiring{credential="Omni key",holder="oracle"}', values: 1+0x60}
      - {series: 'headroom_credential_expiry_timestamp_seconds{credential="Omni key",holder="karpenter",cluster="dev"}', values: 86400+0x60}
      - {series: 'headroom_credential_expiring{credential="Omni key",holder="karpenter",cluster="dev"}', values: 1+0x60}
      - {series: 'headroom_credential_expiry_timestamp_seconds{credential="Omni key",holder="karpenter",cluster="batch"}', values: 86400+0x60}
      - {series: 'headroom_credential_expiring{credential="Omni key",holder="karpenter",cluster="batch"}', values: 1+0x60}
      - {series: 'headroom_credential_refused{credential="TrueNAS key",holder="oracle",host="nas"}', values: 1+0x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="HeadroomSourceStale"}', value: 1}
          - {labels: '{alertname="HeadroomStoreFailing"}', value: 1}
          - {labels: '{alertname="HeadroomOvercommitted"}', value: 1}
          - {labels: '{alertname="HeadroomARCUnderFloor"}', value: 1}
          - {labels: '{alertname="HeadroomDebtOverdue"}', value: 1}
          - {labels: '{alertname="HeadroomMachineStuck"}', value: 1}
          - {labels: '{alertname="HeadroomAdapterBlocked"}', value: 1}
          - {labels: '{alertname="HeadroomAdapterSilent"}', value: 1}
          - {labels: '{alertname="HeadroomCredentialExpiring"}', value: 2}
          - {labels: '{alertname="HeadroomCredentialAboutToExpire"}', value: 1}
          - {labels: '{alertname="HeadroomCredentialRefused"}', value: 1}
  - name: No oracle reports
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="HeadroomDown"}', value: 1}]
