# Alerts on Pinfold's metrics, for rule_files in prometheus.yml. They need no particular scrape job.
groups:
  - name: pinfold
    rules:
      - alert: PinfoldAgentDown
        expr: up == 0 and on (instance, job) last_over_time(pinfold_source_up[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} no longer serves Pinfold's metrics"
          description: Jobs run on, but dead ones are not swept. See `systemctl status pinfold-agent`.

      - alert: PinfoldSourceUnreadable
        expr: pinfold_source_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read its {{ $labels.source }}"
          description: "`pinfold metrics >/dev/null` prints the cause."

      - alert: PinfoldJobStuck
        expr: pinfold_job_state{state="stuck"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.jobid }}.{{ $labels.task }} on {{ $labels.instance }} will not die"
          description: Its grant stays booked. `pinfold top` shows where its processes wait.

      - alert: PinfoldJobCannotEnd
        expr: pinfold_job_state{state="ending"}
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.jobid }}.{{ $labels.task }} on {{ $labels.instance }} cannot be finished"
          description: Most often the spool is full or read-only. `pinfold gc` prints the cause.

      - alert: PinfoldReportsWaiting
        expr: pinfold_undelivered_reports{state="waiting"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} reports wait on {{ $labels.instance }}"
          description: None is lost. `pinfold deliver` prints why the target does not take them.

      - alert: PinfoldReportsRefused
        expr: pinfold_undelivered_reports{state="refused"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} reports of {{ $labels.instance }} were refused"
          description: They stay in the spool's delivery/refused until `pinfold deliver` succeeds.

      - alert: PinfoldManyOomKills
        expr: increase(pinfold_oom_kills_total[1h]) > 20
        labels: {severity: info}
        annotations:
          summary: "Many jobs run out of memory on {{ $labels.instance }}"
          description: "`pinfold report` shows whose they are."

      - alert: PinfoldManyRogues
        expr: increase(pinfold_rogues_total[1h]) > 1000
        labels: {severity: info}
        annotations:
          summary: "Jobs leave many processes behind on {{ $labels.instance }}"
          description: They were killed. `pinfold report` shows whose they were.

      - alert: PinfoldProcessesOutsideJobs
        expr: pinfold_outside_processes > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.user }} runs processes outside any job on {{ $labels.instance }}"
          description: They have no limits, and take from the jobs. `pinfold ps --outside` lists them.

      - alert: PinfoldMemoryOwnedByNoJob
        expr: pinfold_zone_unowned_memory_bytes > on (instance, zone) 0.1 * pinfold_zone_capacity{resource="memory"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize1024 }}B of {{ $labels.zone }} on {{ $labels.instance }} belongs to no job"
          description: Jobs have less to use. `pinfold doctor memory` names the files and segments.

      - alert: PinfoldDeviceUnhealthy
        expr: pinfold_device_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is failing"
          description: "`pinfold top` shows what its driver says."

      - alert: PinfoldDeviceUsedOutsideJobs
        expr: pinfold_device_unattributed_memory_bytes > 2^30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Processes in no job hold {{ $value | humanize1024 }}B of {{ $labels.device }} on {{ $labels.instance }}"
          description: A job that is granted this card may not find the memory that it was promised.

      - alert: PinfoldDeviceUsedWithoutGrant
        expr: pinfold_job_device_granted == 0
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.jobid }}.{{ $labels.task }} uses {{ $labels.device }} on {{ $labels.instance }} without a grant"
          description: It runs unfenced, or was handed an open file of the card.

      - alert: PinfoldJobOverItsShare
        expr: pinfold_job_device_over_share == 1
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.jobid }}.{{ $labels.task }} passed its share of {{ $labels.device }} on {{ $labels.instance }}"
          description: The other jobs on that card may run out of memory.

      - alert: PinfoldGpuIdle
        expr: pinfold_job_device_utilization_ratio < 0.01 and pinfold_job_device_granted == 1
        for: 2h
        labels: {severity: info}
        annotations:
          summary: "Job {{ $labels.jobid }}.{{ $labels.task }} leaves {{ $labels.device }} on {{ $labels.instance }} idle"
          description: It has not used the card for two hours.
