groups:
  - name: headroom
    rules:
      - alert: HeadroomDown
        expr: absent(headroom_view_stale)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No oracle reports, so no cluster can grow. See its log, and the token that Prometheus uses.
      - alert: HeadroomSourceStale
        expr: headroom_view_stale == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The oracle cannot read {{ $labels.source }}{{ with $labels.host }} on {{ . }}{{ end }}, and grants nothing there. Run headroom doctor.
      - alert: HeadroomStoreFailing
        expr: headroom_refusals_total{reason="store"} > 0 unless headroom_refusals_total{reason="store"} == headroom_refusals_total{reason="store"} offset 10m
        labels: {severity: critical}
        annotations:
          summary: The oracle cannot store grants. Check its disk or database.
      - alert: HeadroomOvercommitted
        expr: headroom_memory_bytes{line="free"} < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More RAM is taken on {{ $labels.host }} than its guests may have. See headroom machines.
      # A cache that has never been warm is small for want of reads, not of room.
      - alert: HeadroomARCUnderFloor
        expr: headroom_arc_size_bytes < 0.9 * headroom_arc_floor_bytes and max_over_time(headroom_arc_size_bytes[1d]) >= headroom_arc_floor_bytes
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The ZFS cache on {{ $labels.host }} has shrunk under its floor. Stop a VM or an app, or raise systemReserve.
      # No alert is on refusals for lack of room, since shifts and limits intend many. A handover that does not end is what needs a person.
      - alert: HeadroomDebtOverdue
        expr: headroom_overdue_machines > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} has not given back machines that it owes for the reason {{ $labels.reason }}. See headroom clusters.
      - alert: HeadroomMachineStuck
        expr: headroom_adapter_machines{state="stuck"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A machine of {{ $labels.cluster }}/{{ $labels.group }} has failed or does not join. See headroom machines.
      - alert: HeadroomReplacementStopped
        expr: headroom_adapter_replacement{stage="stopped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} replaces no more machines, since a new one has failed. See headroom machines.
      - alert: HeadroomAdapterBlocked
        expr: headroom_adapter_blocked == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} cannot grow because of {{ $labels.by }}. See its adapter's log.
      - alert: HeadroomAdapterSilent
        expr: headroom_adapter_silent == 1
        labels: {severity: critical}
        annotations:
          summary: The adapter of cluster {{ $labels.cluster }} is silent, so it neither grows nor gives room back. See the adapter's log.
      # This fires a month ahead, or in the last tenth of a short life.
      - alert: HeadroomCredentialExpiring
        expr: max by (credential, holder, host) (headroom_credential_expiring) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: It is time to renew the {{ $labels.credential }} ({{ $labels.holder }}{{ with $labels.host }}, host {{ . }}{{ end }}). See headroom credentials.
      - alert: HeadroomCredentialAboutToExpire
        expr: min by (credential, holder, host) (headroom_credential_expiry_timestamp_seconds and headroom_credential_expiring == 1) - time() < 3 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.credential }} ({{ $labels.holder }}{{ with $labels.host }}, host {{ . }}{{ end }}) has under three days left, or has expired. See headroom credentials.
      - alert: HeadroomCredentialRefused
        expr: max by (credential, holder, host) (headroom_credential_refused) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A new {{ $labels.credential }} ({{ $labels.holder }}{{ with $labels.host }}, host {{ . }}{{ end }}) does not work, so the old one stays in use. See headroom credentials.
