openapi: 3.0.3
info:
  title: Headroom
  version: "1"
  description: |
    Says how many more VMs of an Omni MachineClass fit on a host, and grants that room atomically.

    Sizes in replies are bytes and times are UTC. Every error is an RFC 9457 problem.
    Replies may gain fields, and a list that is called open may gain values.
    Requests are strict: an unknown field or query parameter is refused.
servers:
  - url: /
security:
  - token: []
  - {}
tags:
  - {name: capacity, description: "Questions, answered from memory."}
  - {name: reservations, description: Grants of room.}
  - {name: turns, description: How clusters share a host.}
  - {name: history, description: What has happened.}
  - {name: aliases, description: Short paths for use by hand.}
  - {name: operations, description: Probes and metrics.}

paths:
  /v1/capacity:
    get:
      operationId: getCapacity
      tags: [capacity]
      summary: Every class and host
      parameters:
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: The whole picture.
          content: {application/json: {schema: {$ref: "#/components/schemas/Capacity"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/capacity/{class}:
    get:
      operationId: getClass
      tags: [capacity]
      summary: One class
      description: An unknown class gets 404, which names the known ones.
      parameters:
        - $ref: "#/components/parameters/ClassName"
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: What a reservation made now would be granted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Fit"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/fit:
    get:
      operationId: getFit
      tags: [capacity]
      summary: A shape that is no class yet
      parameters:
        - {name: cpus, in: query, required: true, description: vCPUs., schema: {type: integer, format: int64, minimum: 1}}
        - {name: memory, in: query, required: true, description: A size with a unit., schema: {type: string, example: 4Gi}}
        - name: disk
          in: query
          description: A size with a unit. Repeat it for each disk.
          schema: {type: array, items: {type: string, example: 40Gi}}
        - {name: pool, in: query, description: The pool of every disk; by default the host's., schema: {type: string}}
        - {name: host, in: query, description: Needed where there are several hosts., schema: {type: string}}
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: How often the shape fits.
          content: {application/json: {schema: {$ref: "#/components/schemas/Fit"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/machines:
    get:
      operationId: listMachines
      tags: [capacity]
      summary: Everything that is charged
      responses:
        "200":
          description: The charges on every host.
          content: {application/json: {schema: {$ref: "#/components/schemas/MachineList"}}}
        default: {$ref: "#/components/responses/Refused"}

  /v1/reservations:
    get:
      operationId: listReservations
      tags: [reservations]
      summary: Held reservations and then ended ones, each newest first
      parameters:
        - {name: state, in: query, description: Only those in this state., schema: {$ref: "#/components/schemas/ReservationState"}}
        - {name: cluster, in: query, description: Only those of this cluster., schema: {type: string}}
        - {name: limit, in: query, description: At most this many., schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200":
          description: The matching reservations.
          content: {application/json: {schema: {$ref: "#/components/schemas/ReservationList"}}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: reserve
      tags: [reservations]
      summary: Reserve room
      description: A grant is on disk before it is answered. Too little room gets 409, and a stale view 503.
      parameters:
        - {name: dryRun, in: query, description: Decide but keep nothing., schema: {type: boolean}}
        - name: Idempotency-Key
          in: header
          description: >-
            For 24 hours, a retry with the same token and key returns the same reservation, or 410 if that was
            released or has expired. The same key with another body gets 422. A refusal is not remembered.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ReservationRequest"}}}
      responses:
        "200":
          description: What a dry run would have been granted. Its id is empty.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}
        "201":
          description: The grant.
          headers:
            Location: {required: true, description: The reservation's path., schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/reservations/{id}:
    parameters:
      - $ref: "#/components/parameters/ReservationID"
    get:
      operationId: getReservation
      tags: [reservations]
      summary: One reservation
      responses:
        "200":
          description: The reservation, in any state.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: release
      tags: [reservations]
      summary: Give room back
      description: Works while views are stale. A reservation that has ended is returned as it is.
      responses:
        "200":
          description: The ended reservation.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/reservations/{id}/renew:
    post:
      operationId: renew
      tags: [reservations]
      summary: Keep a live hold for longer
      parameters:
        - $ref: "#/components/parameters/ReservationID"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/RenewRequest"}}}
      responses:
        "200":
          description: The hold with its new expiry.
          content: {application/json: {schema: {$ref: "#/components/schemas/Reservation"}}}
        default: {$ref: "#/components/responses/Refused"}

  /v1/explain/{class}:
    get:
      operationId: explain
      tags: [turns]
      summary: Why machines do not fit, and what would change that
      parameters:
        - $ref: "#/components/parameters/ClassName"
        - {name: count, in: query, description: By default 1., schema: {type: integer, minimum: 1, maximum: 1000}}
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: The explanation, also if they do fit.
          content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/clusters:
    get:
      operationId: listClusters
      tags: [turns]
      summary: Each cluster's terms, use and debts
      responses:
        "200":
          description: The clusters that have terms, machines, reservations or an adapter.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClusterList"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/clusters/{name}/demand:
    put:
      operationId: setDemand
      tags: [turns]
      summary: Say what a cluster's waiting pods need
      description: For a scaler of that cluster, or an admin. It replaces the last report, and lapses after two minutes.
      parameters:
        - {name: name, in: path, required: true, description: The cluster., schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DemandRequest"}}}
      responses:
        "200":
          description: The report stands.
          content: {application/json: {schema: {$ref: "#/components/schemas/DemandReceipt"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/clusters/{name}/adapter:
    delete:
      operationId: forgetAdapter
      tags: [turns]
      summary: Say that a cluster's adapter was stopped on purpose
      description: For admins. The adapter is not missed until it has been heard again.
      parameters:
        - {name: name, in: path, required: true, description: The cluster., schema: {type: string}}
      responses:
        "200":
          description: The adapter, now stopped.
          content: {application/json: {schema: {$ref: "#/components/schemas/Adapter"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/credentials:
    get:
      operationId: listCredentials
      tags: [turns]
      summary: When the keys and certificates of the oracle and the adapters expire
      responses:
        "200":
          description: The oracle's own come first.
          content: {application/json: {schema: {$ref: "#/components/schemas/CredentialList"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/forecast:
    get:
      operationId: getForecast
      tags: [turns]
      summary: The week ahead
      responses:
        "200":
          description: It assumes that control planes and other VMs stay as they are.
          content: {application/json: {schema: {$ref: "#/components/schemas/Forecast"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/freezes:
    get:
      operationId: listFreezes
      tags: [turns]
      summary: The freezes in force
      responses:
        "200":
          description: The file's come first.
          content: {application/json: {schema: {$ref: "#/components/schemas/FreezeList"}}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: createFreeze
      tags: [turns]
      summary: Pause growth
      description: For admins.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/FreezeRequest"}}}
      responses:
        "201":
          description: It is stored, and in force.
          content: {application/json: {schema: {$ref: "#/components/schemas/Freeze"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/freezes/{id}:
    delete:
      operationId: deleteFreeze
      tags: [turns]
      summary: Lift a freeze
      description: For admins.
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The freeze that was lifted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Freeze"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/claims:
    get:
      operationId: listClaims
      tags: [turns]
      summary: The claims that have not ended
      responses:
        "200":
          description: Oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClaimList"}}}
        default: {$ref: "#/components/responses/Refused"}
    post:
      operationId: createClaim
      tags: [turns]
      summary: Ask for room that others may have to give back
      description: For admins. A claim is on disk before it is answered. One that can never be met gets 409, and a stale view 503.
      parameters:
        - {name: dryRun, in: query, description: "Say what would be drained, and keep nothing.", schema: {type: boolean}}
        - name: Idempotency-Key
          in: header
          description: >-
            A retry with the same token and key returns the same claim, or 410 for 24 hours after that has ended.
            The same key with another body gets 422. A refusal is not remembered.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ClaimRequest"}}}
      responses:
        "200":
          description: What a dry run would have claimed. Its id is empty.
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        "201":
          description: The claim, which may not be met yet.
          headers:
            Location: {required: true, description: The claim's path., schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/claims/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getClaim
      tags: [turns]
      summary: One claim
      responses:
        "200":
          description: The claim, also for a day after it has ended.
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        default: {$ref: "#/components/responses/Refused"}
    delete:
      operationId: deleteClaim
      tags: [turns]
      summary: End a claim
      description: For admins. Works while views are stale. A claim that has ended is returned as it is.
      responses:
        "200":
          description: The ended claim.
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        default: {$ref: "#/components/responses/Refused"}

  /v1/events:
    get:
      operationId: listEvents
      tags: [history]
      summary: What has happened
      description: A request that accepts text/event-stream gets server-sent events, from now on unless after is given.
      parameters:
        - {name: kind, in: query, schema: {type: string}}
        - {name: cluster, in: query, schema: {type: string}}
        - {name: after, in: query, description: "The page that follows this id, with none skipped; 0 gives the oldest page. Without it, the newest page.", schema: {type: integer, format: int64}}
        - {name: limit, in: query, description: By default 100. A stream has none., schema: {type: integer, minimum: 1, maximum: 5000}}
        - {name: Last-Event-ID, in: header, description: The same as after., schema: {type: integer, format: int64}}
      responses:
        "200":
          description: Newest first; a stream has them oldest first, one Event in each data line.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventList"}}, text/event-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/usage:
    get:
      operationId: getUsage
      tags: [history]
      summary: Each cluster's memory over the last day
      responses:
        "200":
          description: A sample for every five minutes in which the oracle ran.
          content: {application/json: {schema: {$ref: "#/components/schemas/Usage"}}}
        default: {$ref: "#/components/responses/Refused"}
  /v1/snapshot:
    get:
      operationId: getSnapshot
      tags: [history]
      summary: All that the oracle sees, without secrets
      responses:
        "200":
          description: For the headroom command to read; its fields are no API.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refused"}

  /capacity:
    get:
      operationId: getCapacityAlias
      tags: [aliases]
      summary: The same as /v1/capacity
      parameters:
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: The whole picture.
          content: {application/json: {schema: {$ref: "#/components/schemas/Capacity"}}}
        default: {$ref: "#/components/responses/Refused"}
  /capacity/{class}:
    get:
      operationId: getClassAlias
      tags: [aliases]
      summary: The same as /v1/capacity/{class}
      parameters:
        - $ref: "#/components/parameters/ClassName"
        - $ref: "#/components/parameters/ForCluster"
      responses:
        "200":
          description: What a reservation made now would be granted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Fit"}}}
        default: {$ref: "#/components/responses/Refused"}

  /healthz:
    get:
      operationId: getHealth
      tags: [operations]
      summary: Whether the process is serving
      security: []
      responses:
        "200":
          description: It is.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refused"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [operations]
      summary: Whether every source has been read
      description: Until then it is 503, which gives the cause only to a caller that may read.
      security: []
      responses:
        "200":
          description: They have.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refused"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [operations]
      summary: Prometheus metrics
      responses:
        "200":
          description: The exposition format.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refused"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [operations]
      summary: This document
      security: []
      responses:
        "200":
          description: This document.
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Refused"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed once the oracle has any token. With none, it serves loopback only.

  parameters:
    ForCluster: {name: cluster, in: query, description: Answer as for this cluster., schema: {type: string}}
    ClassName: {name: class, in: path, required: true, description: A MachineClass., schema: {type: string}}
    ReservationID: {name: id, in: path, required: true, schema: {type: string}}

  responses:
    Refused:
      description: A refusal, with its cause and the next step.
      headers:
        Retry-After: {description: Seconds to wait; sent with 429 and 503., schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Capacity:
      type: object
      description: Classes share the room, so their counts do not add up.
      required: [classes, hosts]
      properties:
        classes: {type: array, items: {$ref: "#/components/schemas/Fit"}}
        hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
        omni: {$ref: "#/components/schemas/Freshness"}
        warnings: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true, description: About the oracle as a whole.}

    Fit:
      type: object
      description: How many more machines of a class or shape would be granted now.
      required: [fits, limitedBy, fitsBy, reason, readyMade, shape, warnings]
      properties:
        class: {type: string, x-go-type-skip-optional-pointer: true, description: Absent for a shape that is no class.}
        host: {type: string, x-go-type-skip-optional-pointer: true, description: Absent if the class lands on no known host.}
        fits: {type: integer, minimum: 0}
        limitedBy: {type: string, description: "The tightest limit. An open list: memory, cpu, disk, device, nodes, machines, share, frozen, provider, stale, class."}
        fitsBy:
          type: object
          description: The count that each limit would allow alone.
          additionalProperties: {type: integer, minimum: 0}
        reason: {type: string, description: For people; its wording may change.}
        lastKnownFits: {type: integer, minimum: 0, description: "While the answer is stale, what it last was."}
        asOf: {type: string, format: date-time, description: The oldest view behind the answer; absent if one was never read.}
        tooLarge: {type: boolean, x-go-type-skip-optional-pointer: true, description: Not even an empty host would have the memory or the cores for one.}
        estimate: {type: boolean, x-go-type-skip-optional-pointer: true, description: "The count may be off, for a reason that is among the warnings."}
        readyMade: {type: boolean, description: The class picks existing machines by their labels.}
        shape: {$ref: "#/components/schemas/Shape"}
        warnings: {type: array, items: {type: string}}

    Shape:
      type: object
      description: The size of one machine.
      required: [cpus, memory, disks]
      properties:
        cpus: {type: integer, format: int64}
        memory: {type: integer, format: int64}
        minMemory: {type: integer, format: int64, x-go-type-skip-optional-pointer: true, description: The balloon's starting size.}
        disks: {type: array, description: The root disk comes first., items: {$ref: "#/components/schemas/Disk"}}
        node: {type: string, x-go-type-skip-optional-pointer: true, description: "Pins the machine. This and the fields below are for a host that is counted node by node."}
        group: {type: string, x-go-type-skip-optional-pointer: true, description: "Narrows it to some nodes, such as those of one cluster."}
        template: {type: string, x-go-type-skip-optional-pointer: true, description: "What it is cloned from, whose disks it gets too."}
        devices: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true, description: A name for each device that is passed through.}
        hugePages: {type: boolean, x-go-type-skip-optional-pointer: true}

    Disk:
      type: object
      required: [size]
      properties:
        pool: {type: string, x-go-type-skip-optional-pointer: true}
        datasetPrefix: {type: string, x-go-type-skip-optional-pointer: true}
        selector: {type: string, x-go-type-skip-optional-pointer: true, description: "In place of pool, the Proxmox provider's storage_selector."}
        size: {type: integer, format: int64}

    Freshness:
      type: object
      description: Whether a source's view can be granted on.
      required: [stale]
      properties:
        asOf: {type: string, format: date-time, description: Absent if the source was never read.}
        stale: {type: boolean}
        reason: {type: string, x-go-type-skip-optional-pointer: true, description: Why it is stale.}

    Host:
      type: object
      description: The account of one host.
      required: [name, providerID, stale, memory, cpu, pools, warnings]
      properties:
        name: {type: string}
        providerID: {type: string, description: The Omni provider whose classes land here.}
        version: {type: string, x-go-type-skip-optional-pointer: true, description: The hypervisor's version.}
        asOf: {type: string, format: date-time, description: Absent if the host was never read.}
        stale: {type: boolean}
        reason: {type: string, x-go-type-skip-optional-pointer: true, description: Why it is stale.}
        memory: {$ref: "#/components/schemas/MemoryBudget"}
        cpu: {$ref: "#/components/schemas/CPUBudget"}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolBudget"}}
        warnings: {type: array, items: {type: string}}
        nodes:
          type: array
          items: {$ref: "#/components/schemas/Node"}
          x-go-type-skip-optional-pointer: true
          description: Set if the host is counted node by node. Its memory and cpu are then their sums, and its pools the shared storages.

    Node:
      type: object
      description: The account of one node. A machine that any of several might get is charged on each.
      required: [name, memory, cpu, pools, devices]
      properties:
        name: {type: string}
        problem: {type: string, x-go-type-skip-optional-pointer: true, description: 'Why nothing is granted there, such as "is offline".'}
        memory: {$ref: "#/components/schemas/MemoryBudget"}
        cpu: {$ref: "#/components/schemas/CPUBudget"}
        pools: {type: array, items: {$ref: "#/components/schemas/PoolBudget"}, description: Its own storages.}
        devices: {type: array, items: {$ref: "#/components/schemas/DeviceBudget"}}

    DeviceBudget:
      type: object
      description: Counts the devices of one name.
      required: [name, total, free]
      properties:
        name: {type: string}
        total: {type: integer, format: int64}
        free: {type: integer, format: int64}

    MemoryBudget:
      type: object
      description: total is the sum of all other fields but arc.
      required: [total, arcFloor, systemReserve, systemExcess, vms, pending, held, free]
      properties:
        total: {type: integer, format: int64}
        arcFloor: {type: integer, format: int64}
        systemReserve: {type: integer, format: int64}
        systemExcess: {type: integer, format: int64, description: How far the system and its apps and the RAM that ZFS keeps free pass systemReserve.}
        setAside: {type: integer, format: int64, x-go-type-skip-optional-pointer: true, description: "Kept for the failure of a node, or free on a node that cannot be used."}
        vms: {type: integer, format: int64, description: VMs on the host.}
        pending: {type: integer, format: int64, description: What Omni wants and the host does not show yet.}
        held: {type: integer, format: int64, description: Reservations.}
        free: {type: integer, format: int64, description: Negative when overcommitted.}
        arc: {type: integer, format: int64, x-go-type-skip-optional-pointer: true, description: "The ARC's measured size, if known."}

    CPUBudget:
      type: object
      description: In vCPUs. total is cores times ratio, and the sum of vms, pending, held and free.
      required: [cores, ratio, total, vms, pending, held, free]
      properties:
        cores: {type: integer, format: int64}
        ratio: {type: number, format: double}
        total: {type: integer, format: int64}
        vms: {type: integer, format: int64}
        pending: {type: integer, format: int64}
        held: {type: integer, format: int64}
        free: {type: integer, format: int64, description: Negative when overcommitted.}

    PoolBudget:
      type: object
      description: total is the sum of the other sizes.
      required: [name, total, used, keepFree, vms, pending, held, free]
      properties:
        name: {type: string}
        total: {type: integer, format: int64}
        used: {type: integer, format: int64}
        keepFree: {type: integer, format: int64}
        vms: {type: integer, format: int64, description: What existing zvols may still grow.}
        pending: {type: integer, format: int64}
        held: {type: integer, format: int64}
        free: {type: integer, format: int64, description: Negative when overcommitted.}
        problem: {type: string, x-go-type-skip-optional-pointer: true, description: Why the pool is unusable.}

    MachineList:
      type: object
      required: [machines]
      properties:
        machines: {type: array, items: {$ref: "#/components/schemas/Machine"}}

    Machine:
      type: object
      description: One row of charges, for count machines of one shape.
      required: [name, line, state, count, shape, controlPlane]
      properties:
        name: {type: string, description: "That of the VM, or else of the request, set or reservation."}
        host: {type: string, x-go-type-skip-optional-pointer: true}
        node: {type: string, x-go-type-skip-optional-pointer: true, description: "Its node, if the host is counted node by node and that is known."}
        line: {type: string, description: "The budget line that carries its memory. An open list: vms, pending, held."}
        state:
          type: string
          description: >-
            An open list: running, suspended, stopped, unknown, wanted, provisioning, failed, removing, dropped,
            reserved, settling, claimed.
        count: {type: integer}
        shape: {$ref: "#/components/schemas/Shape"}
        cluster: {type: string, x-go-type-skip-optional-pointer: true, description: The owner.}
        controlPlane: {type: boolean}
        removable: {type: boolean, x-go-type-skip-optional-pointer: true, description: "An adapter made it, and knows no reason to keep it."}
        class: {type: string, x-go-type-skip-optional-pointer: true}
        set: {type: string, x-go-type-skip-optional-pointer: true, description: Its MachineSet.}
        request: {type: string, x-go-type-skip-optional-pointer: true, description: Its MachineRequest.}
        reservation: {type: string, x-go-type-skip-optional-pointer: true}
        since: {type: string, format: date-time, description: When it was asked for.}
        error: {type: string, x-go-type-skip-optional-pointer: true, description: The provider's error.}
        outdated: {type: string, x-go-type-skip-optional-pointer: true, description: "Why it differs from a new machine of its kind, if its adapter has said so."}
        stays: {type: string, x-go-type-skip-optional-pointer: true, description: "Its adapter's reason to keep it, if that has given one."}
        handover: {type: string, x-go-type-skip-optional-pointer: true, description: "How far its handover has come. An open list: cordoned, evicting."}

    ReservationKind:
      type: string
      description: A hold lasts until it is released or expires. Named machines last until Omni shows their sets.
      enum: [hold, machines]
      x-enum-varnames: [KindHold, KindMachines]

    ReservationState:
      type: string
      description: Only held ever changes.
      enum: [held, fulfilled, released, expired]
      x-enum-varnames: [StateHeld, StateFulfilled, StateReleased, StateExpired]

    ReservationRequest:
      type: object
      description: Give count for a hold, or cluster and names for machines.
      additionalProperties: false
      required: [class]
      example: {class: small, count: 2}
      properties:
        kind: {$ref: "#/components/schemas/ReservationKind"}
        class: {type: string}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        count: {type: integer, minimum: 1, maximum: 1000}
        minCount: {type: integer, minimum: 1, maximum: 1000, description: The least that will do; by default all.}
        names:
          type: array
          x-go-type-skip-optional-pointer: true
          description: The IDs of the one-machine MachineSets that the caller will create. Never reuse one.
          maxItems: 1000
          items: {type: string, maxLength: 253}
        ttl: {type: string, x-go-type-skip-optional-pointer: true, example: 90s, description: From 1s to 168h; by default 5m.}
        note: {type: string, x-go-type-skip-optional-pointer: true, maxLength: 1024}

    RenewRequest:
      type: object
      additionalProperties: false
      properties:
        ttl: {type: string, x-go-type-skip-optional-pointer: true, example: 1h, description: Counted from now; by default 5m.}

    ReservationList:
      type: object
      required: [reservations]
      properties:
        reservations: {type: array, items: {$ref: "#/components/schemas/Reservation"}}

    Reservation:
      type: object
      required: [id, kind, state, class, count, names, shape, createdAt, expiresAt]
      properties:
        id: {type: string, description: Empty for a dry run.}
        kind: {$ref: "#/components/schemas/ReservationKind"}
        state: {$ref: "#/components/schemas/ReservationState"}
        class: {type: string}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        host: {type: string, x-go-type-skip-optional-pointer: true}
        count: {type: integer, minimum: 1, description: How many were granted.}
        names: {type: array, items: {type: string}, description: The granted names; empty for a hold.}
        nodes: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true, description: "The node of each machine, in the order of names. Absent where the choice is not Headroom's."}
        mustPin: {type: boolean, x-go-type-skip-optional-pointer: true, description: "The class names no node, so the writer must have each machine built on its own."}
        shape: {$ref: "#/components/schemas/Shape"}
        note: {type: string, x-go-type-skip-optional-pointer: true}
        owner: {type: string, x-go-type-skip-optional-pointer: true, description: The name of the token that asked.}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}

    Amount:
      type: object
      description: Room on a host, with the overhead of each VM and what its zvols reserve.
      required: [memory, cpus, disk]
      properties:
        memory: {type: integer, format: int64}
        cpus: {type: integer, format: int64}
        disk: {type: integer, format: int64}

    Explanation:
      type: object
      required: [fit, count, shortfall, holders, wouldHaveToGo, summary]
      properties:
        fit: {$ref: "#/components/schemas/Fit"}
        count: {type: integer}
        shortfall: {$ref: "#/components/schemas/Amount"}
        holders: {type: array, items: {$ref: "#/components/schemas/Holder"}, description: "The largest first."}
        wouldHaveToGo: {type: array, items: {$ref: "#/components/schemas/Machine"}, description: "A small set of machines, none guaranteed, whose room would do. Empty if there is none."}
        moreAt: {type: string, format: date-time, description: "When moreFits will fit, by the holds, freezes and shifts that are known."}
        moreFits: {type: integer, x-go-type-skip-optional-pointer: true}
        allAt: {type: string, format: date-time, description: "When count will fit, likewise. Absent if they fit now."}
        summary: {type: string, description: "For people; its wording may change."}

    Holder:
      type: object
      description: A cluster, or a VM or reservation that belongs to none.
      required: [name, isCluster, machines, amount]
      properties:
        name: {type: string}
        isCluster: {type: boolean}
        machines: {type: integer}
        amount: {$ref: "#/components/schemas/Amount"}

    Terms:
      type: object
      description: Counts of machines by class.
      properties:
        guarantee: {type: object, additionalProperties: {type: integer}, x-go-type-skip-optional-pointer: true}
        limit: {type: object, additionalProperties: {type: integer}, x-go-type-skip-optional-pointer: true}
        warm: {type: object, additionalProperties: {type: integer}, x-go-type-skip-optional-pointer: true}

    ClusterList:
      type: object
      required: [clusters]
      properties:
        clusters: {type: array, items: {$ref: "#/components/schemas/Cluster"}}

    Cluster:
      type: object
      description: Its terms count its claims. Its warm already counts a shift that starts within the lead time.
      required: [name, reclaim, reclaimFor, priority, lend, terms, hosts, readyMade, debts]
      properties:
        name: {type: string}
        reclaim: {type: boolean, description: It gives way for some reason.}
        reclaimFor: {type: array, items: {type: string}, description: The reasons for which it gives way.}
        priority: {type: integer}
        lend: {type: boolean, description: Others may borrow the part of its guarantee that it does not need.}
        demand: {$ref: "#/components/schemas/Demand"}
        readyMade: {type: array, items: {$ref: "#/components/schemas/ReadyMadeShare"}}
        terms: {$ref: "#/components/schemas/Terms"}
        hosts: {type: array, items: {$ref: "#/components/schemas/HostShare"}}
        debts: {type: array, items: {$ref: "#/components/schemas/Debt"}}
        adapter: {$ref: "#/components/schemas/Adapter"}

    Adapter:
      type: object
      description: It is left out for a cluster that neither has an adapter nor should have one.
      required: [state]
      properties:
        state: {type: string, description: "An open list: awaited, heard, silent, stopped."}
        heardAt: {type: string, format: date-time, description: Left out if it has never been heard.}
        kind: {type: string, x-go-type-skip-optional-pointer: true, description: "An open list: karpenter, cluster-autoscaler. An adapter of the first release gives none."}
        version: {type: string, x-go-type-skip-optional-pointer: true}
        trouble: {type: string, x-go-type-skip-optional-pointer: true, description: "Why it cannot scale the cluster, in its own words."}

    CredentialList:
      type: object
      required: [credentials]
      properties:
        credentials: {type: array, items: {$ref: "#/components/schemas/Credential"}}

    Credential:
      type: object
      description: A key, token or certificate that is in use. It holds no secret.
      required: [name, holder, clusters, due]
      properties:
        name: {type: string, description: Such as "Omni key".}
        holder: {type: string, description: "\"oracle\", or an adapter's kind."}
        host: {type: string, x-go-type-skip-optional-pointer: true, description: The host that the oracle reads with it.}
        clusters: {type: array, items: {type: string}, description: The clusters whose adapter uses it.}
        expiresAt: {type: string, format: date-time, description: "Left out if it never expires, or if that is not known."}
        due: {type: boolean, description: "It is time to renew it, or too late."}
        advice: {type: string, x-go-type-skip-optional-pointer: true, description: How to renew it.}
        refused: {type: string, x-go-type-skip-optional-pointer: true, description: Why its newest value is not in use.}

    HostShare:
      type: object
      description: A cluster's workers and reservations on one host, against its terms there.
      required: [host, use, guarantee, borrowed, lent]
      properties:
        host: {type: string}
        use: {$ref: "#/components/schemas/Amount"}
        guarantee: {$ref: "#/components/schemas/Amount"}
        borrowed: {$ref: "#/components/schemas/Amount"}
        lent: {$ref: "#/components/schemas/Amount"}
        limit: {$ref: "#/components/schemas/Amount"}

    ReadyMadeShare:
      type: object
      description: A cluster's workers and reservations of one ready-made class, counted against its terms.
      required: [class, use, guarantee, borrowed, lent]
      properties:
        class: {type: string}
        use: {type: integer}
        guarantee: {type: integer}
        borrowed: {type: integer}
        lent: {type: integer}
        limit: {type: integer}

    DemandRequest:
      type: object
      description: What waiting pods need and cannot get, beyond the machines that are on their way. An empty object says that none waits.
      additionalProperties: false
      example: {machines: {etl: 3}}
      properties:
        machines: {type: object, additionalProperties: {type: integer, minimum: 0}, x-go-type-skip-optional-pointer: true, description: Counts by class.}
        shapes: {type: array, items: {$ref: "#/components/schemas/ShapeDemand"}, x-go-type-skip-optional-pointer: true}
        pods:
          type: object
          additionalProperties: {type: integer, minimum: 0}
          x-go-type-skip-optional-pointer: true
          description: >-
            By MachineSet, the pods that a drain of that machine would evict. Empty machines are asked back first.
            One that is left out is taken to have no Node yet, unless there is no entry at all.
        replacement: {$ref: "#/components/schemas/Replacement"}

    Replacement:
      type: object
      description: A machine that is to start in the room of one that goes. Give class, or shape for a size that is no class yet.
      required: [set]
      properties:
        set: {type: string, description: "The MachineSet of the machine that goes, or has gone."}
        class: {type: string, x-go-type-skip-optional-pointer: true}
        host: {type: string, x-go-type-skip-optional-pointer: true, description: "For a shape, where there are several hosts."}
        shape: {$ref: "#/components/schemas/Shape"}

    ShapeDemand:
      type: object
      description: Machines of a size that is no class yet.
      required: [shape, count]
      properties:
        host: {type: string, x-go-type-skip-optional-pointer: true, description: Needed where there are several hosts.}
        shape: {$ref: "#/components/schemas/Shape"}
        count: {type: integer, minimum: 0}

    DemandReceipt:
      type: object
      required: [lapsesAt]
      properties:
        lapsesAt: {type: string, format: date-time, description: Report again before this.}
        replacementKept: {type: boolean, x-go-type-skip-optional-pointer: true, description: Room is kept for the replacement. Do not remove the old machine otherwise.}
        replacementObstacle: {type: string, x-go-type-skip-optional-pointer: true, description: Why it is not. Its wording may change.}

    Demand:
      type: object
      description: The report that stands.
      required: [lapsesAt]
      properties:
        machines: {type: object, additionalProperties: {type: integer}, x-go-type-skip-optional-pointer: true, description: Counts by class.}
        shapes: {type: array, items: {$ref: "#/components/schemas/ShapeDemand"}, x-go-type-skip-optional-pointer: true}
        replacement: {$ref: "#/components/schemas/Replacement"}
        replacementObstacle: {type: string, x-go-type-skip-optional-pointer: true, description: Why no room is kept for the replacement.}
        since: {type: string, format: date-time, description: When the cluster began to wait; absent while it does not.}
        lapsesAt: {type: string, format: date-time}

    Debt:
      type: object
      description: Borrowed room that must be given back.
      required: [host, reason, purpose, enforced, creditors, by, overdue, amount, machines, staying]
      properties:
        host: {type: string, description: Empty for ready-made machines.}
        reason: {type: string, description: "An open list: guarantee, limit, host, priority."}
        purpose: {type: string, description: 'For whom and why, in words that can follow "for". Its wording may change.'}
        enforced: {type: boolean, description: "The cluster gives way for this reason, so its adapter is to pay."}
        creditors: {type: array, items: {type: string}, description: The clusters that get the room. A debt to the host or over a limit has none.}
        by: {type: string, format: date-time}
        overdue: {type: boolean}
        amount: {$ref: "#/components/schemas/Amount"}
        machines: {type: array, items: {$ref: "#/components/schemas/Machine"}, description: "Newest first."}
        staying: {type: array, items: {$ref: "#/components/schemas/Machine"}, description: "Those that the adapter has been asked for, and keeps. Each says why in stays."}

    Forecast:
      type: object
      required: [timezone, lead, periods, warnings]
      properties:
        timezone: {type: string}
        lead: {type: string}
        periods: {type: array, items: {$ref: "#/components/schemas/Period"}, description: "From now, for seven days."}
        warnings: {type: array, items: {type: string}, description: "Guarantees that cannot fit, and terms that measure nothing."}

    Period:
      type: object
      description: A span in which no shift starts or ends.
      required: [from, to, clusters, hosts]
      properties:
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        clusters: {type: object, additionalProperties: {$ref: "#/components/schemas/Terms"}}
        hosts: {type: array, items: {$ref: "#/components/schemas/HostPeriod"}}

    HostPeriod:
      type: object
      description: A host's guarantees, against the room that no control plane or other VM takes.
      required: [host, guaranteed, room, arcFloor, claimed]
      properties:
        host: {type: string}
        guaranteed: {$ref: "#/components/schemas/Amount"}
        room: {$ref: "#/components/schemas/Amount"}
        arcFloor: {type: integer, format: int64, description: "The floor in force, which room leaves out."}
        claimed: {type: integer, format: int64, description: "The memory of the claims that name the host, which room leaves out."}
        problem: {type: string, x-go-type-skip-optional-pointer: true, description: "Absent if they all fit."}

    FreezeRequest:
      type: object
      description: Give a host, a cluster or both.
      additionalProperties: false
      properties:
        host: {type: string, x-go-type-skip-optional-pointer: true}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        ttl: {type: string, x-go-type-skip-optional-pointer: true, description: "Such as 2h. Without it, the freeze lasts until it is lifted."}
        note: {type: string, x-go-type-skip-optional-pointer: true}

    FreezeList:
      type: object
      required: [freezes]
      properties:
        freezes: {type: array, items: {$ref: "#/components/schemas/Freeze"}}

    Freeze:
      type: object
      required: [id, fromFile]
      properties:
        id: {type: string}
        host: {type: string, x-go-type-skip-optional-pointer: true}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        until: {type: string, format: date-time}
        note: {type: string, x-go-type-skip-optional-pointer: true}
        owner: {type: string, x-go-type-skip-optional-pointer: true}
        createdAt: {type: string, format: date-time}
        fromFile: {type: boolean, description: "Only the configuration can lift it."}

    ClaimRequest:
      type: object
      description: Give either cluster, class and count, or memory. Give either ttl or until.
      additionalProperties: false
      example: {memory: 16Gi, ttl: 2h}
      properties:
        cluster: {type: string, x-go-type-skip-optional-pointer: true, description: The cluster whose guarantee and limit are raised.}
        class: {type: string, x-go-type-skip-optional-pointer: true}
        count: {type: integer, minimum: 1, description: "How many machines the cluster is to have room for, those that it has included."}
        host: {type: string, x-go-type-skip-optional-pointer: true, description: Needed with memory where there are several hosts.}
        memory: {$ref: "#/components/schemas/Size"}
        node: {type: string, x-go-type-skip-optional-pointer: true, description: "With memory, on a host that is counted node by node. By default the oracle chooses."}
        from: {type: string, x-go-type-skip-optional-pointer: true, description: "The start, written as until is; by default now."}
        until:
          type: string
          x-go-type-skip-optional-pointer: true
          example: "09:00"
          description: >-
            The end, in RFC 3339. Or, in the oracle's time zone, a date and time such as 2027-01-31 18:00,
            or a time of day, which means the next such time after the start.
        ttl: {type: string, x-go-type-skip-optional-pointer: true, example: 2h, description: Counted from the start.}
        note: {type: string, x-go-type-skip-optional-pointer: true, maxLength: 1024}

    Size:
      oneOf: [{$ref: "#/components/schemas/SizeInBytes"}, {$ref: "#/components/schemas/SizeWithUnit"}]
    SizeInBytes: {type: integer, format: int64, minimum: 1048576}
    SizeWithUnit: {type: string, example: 16Gi}

    ClaimList:
      type: object
      required: [claims]
      properties:
        claims: {type: array, items: {$ref: "#/components/schemas/Claim"}}

    Claim:
      type: object
      description: A one-off need. It has either cluster, class and count, or host and memory.
      required: [id, state, met, from, until, timezone, createdAt, drains]
      properties:
        id: {type: string, description: Empty for a dry run.}
        state: {type: string, description: "An open list: waiting, met, released, expired."}
        met: {type: boolean, description: The room has been there. This stays true after the claim has ended.}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        class: {type: string, x-go-type-skip-optional-pointer: true}
        count: {type: integer, x-go-type-skip-optional-pointer: true}
        host: {type: string, x-go-type-skip-optional-pointer: true}
        memory: {type: integer, format: int64, x-go-type-skip-optional-pointer: true}
        node: {type: string, x-go-type-skip-optional-pointer: true, description: "Where the memory is, on a host that is counted node by node."}
        from: {type: string, format: date-time}
        until: {type: string, format: date-time}
        timezone: {type: string, description: "The oracle's time zone, in which a time of day is read."}
        note: {type: string, x-go-type-skip-optional-pointer: true}
        owner: {type: string, x-go-type-skip-optional-pointer: true, description: The name of the token that asked.}
        createdAt: {type: string, format: date-time}
        metAt: {type: string, format: date-time}
        endedAt: {type: string, format: date-time}
        waiting: {type: string, x-go-type-skip-optional-pointer: true, description: What it waits for. Its wording may change.}
        drains: {type: array, items: {$ref: "#/components/schemas/Machine"}, description: The machines that have still to go for it.}
        warnings: {type: array, items: {type: string}, x-go-type-skip-optional-pointer: true, description: "What its owner should know, such as a later start, or times at which it and the guarantees will not all fit."}

    EventList:
      type: object
      required: [events]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        more: {type: boolean, x-go-type-skip-optional-pointer: true, description: "Newer events follow this page: ask again, with after set to its first id."}

    Event:
      type: object
      description: Also the body of a webhook.
      required: [id, kind, at, message, lastAt]
      properties:
        id: {type: integer, format: int64, description: "Rises with each event."}
        kind: {type: string, description: "An open list; see the manual."}
        at: {type: string, format: date-time}
        message: {type: string, description: "That of the last event that was folded into it."}
        firstMessage: {type: string, x-go-type-skip-optional-pointer: true, description: "That of the first, if they were not all the same."}
        repeats: {type: integer, x-go-type-skip-optional-pointer: true, description: "How many more on the same topic were folded into it."}
        lastAt: {type: string, format: date-time}
        host: {type: string, x-go-type-skip-optional-pointer: true}
        cluster: {type: string, x-go-type-skip-optional-pointer: true}
        class: {type: string, x-go-type-skip-optional-pointer: true}
        actor: {type: string, x-go-type-skip-optional-pointer: true, description: "The name of the token that asked."}
        subject: {type: string, x-go-type-skip-optional-pointer: true, description: "The machine, freeze, claim, limit or count concerned, or a debt's purpose."}
        reason: {type: string, x-go-type-skip-optional-pointer: true, description: "That of the debt concerned."}
        intended: {type: boolean, x-go-type-skip-optional-pointer: true, description: "The terms intend this refusal, so it is sent to no receiver."}
        count: {type: integer, x-go-type-skip-optional-pointer: true, description: "How many machines were wanted, in a refusal."}
        link: {type: string, x-go-type-skip-optional-pointer: true, description: "Only in a webhook, and if pageURL is set: where the page says more."}
        cpus: {type: integer, format: int64, x-go-type-skip-optional-pointer: true}
        memory: {type: integer, format: int64, x-go-type-skip-optional-pointer: true}

    Usage:
      type: object
      required: [samples, givenBackGiBHours]
      properties:
        samples: {type: array, items: {$ref: "#/components/schemas/Sample"}, description: "Oldest first."}
        givenBackGiBHours: {type: number, format: double, description: "How far the clusters stayed under their own peaks of that day."}

    Sample:
      type: object
      required: [at, memory]
      properties:
        at: {type: string, format: date-time}
        memory: {type: object, additionalProperties: {type: integer, format: int64}, description: "That of each cluster's workers."}
        caches:
          type: object
          additionalProperties: {$ref: "#/components/schemas/Cache"}
          x-go-type-skip-optional-pointer: true
          description: By host, or for a node by host/node, where the ARC was measured.

    Cache:
      type: object
      description: A host's ARC at its lowest against its floor, within the five minutes of a sample.
      required: [arc, floor]
      properties:
        arc: {type: integer, format: int64}
        floor: {type: integer, format: int64}

    Problem:
      type: object
      description: An RFC 9457 problem. Programs should switch on code.
      required: [type, title, status, detail, code]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause and the next step, for people."}
        code:
          type: string
          description: >-
            An open list: invalid (400), unauthenticated (401), forbidden (403), not-found (404),
            method-not-allowed (405), no-room (409), conflict (409), gone (410), too-large (413), key-reused (422),
            too-many (429), internal (500), stale (503), store (503), standby (503), not-ready (503).
        fits: {type: integer, minimum: 0, description: "With no-room and stale, as in Fit. The refusal of a claim has none."}
        limitedBy: {type: string, x-go-type-skip-optional-pointer: true}
        fitsBy: {type: object, x-go-type-skip-optional-pointer: true, additionalProperties: {type: integer, minimum: 0}}
        reason: {type: string, x-go-type-skip-optional-pointer: true}
        lastKnownFits: {type: integer, minimum: 0}
        reservation: {type: string, x-go-type-skip-optional-pointer: true, description: The ID of the reservation concerned.}
