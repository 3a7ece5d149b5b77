openapi: 3.0.3
info:
  title: imgd
  version: "1"
  description: Served on a unix socket. A request has at most 1 MiB. The status page's port has only the routes from /metrics on. Those that give pages also refuse with a page, unless the request accepts JSON.
paths:
  /v1/about:
    get:
      summary: The daemon's version, workspace, engine and Docker config
      responses: {"200": {$ref: "#/components/responses/Object"}}
  /v1/status:
    get:
      summary: The queue and troubles, each schedule's "last" job, the "active" jobs and those "by_hand", and the last nightly
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs:
    get:
      summary: The newest jobs, under "jobs", without their results
      parameters: [{name: limit, in: query, schema: {type: integer, default: 20, maximum: 1000}}]
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Error"}}
    post:
      summary: Submit a job, or join one that has not ended and whose resolved inputs are equal
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
      responses: {"202": {$ref: "#/components/responses/Job"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: A job, with its result once it has ended
      responses: {"200": {$ref: "#/components/responses/Job"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}/log:
    parameters: [{$ref: "#/components/parameters/Id"}, {$ref: "#/components/parameters/Follow"}, {$ref: "#/components/parameters/Offset"}]
    get:
      summary: Its log, as text
      responses: {"200": {$ref: "#/components/responses/Text"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}/events:
    parameters: [{$ref: "#/components/parameters/Id"}, {$ref: "#/components/parameters/Follow"}, {$ref: "#/components/parameters/Offset"}]
    get:
      summary: Its progress, as a JSON object of kind, subject and text on each line
      responses: {"200": {$ref: "#/components/responses/Text"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Cancel it
      responses: {"200": {$ref: "#/components/responses/Job"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}/release:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Take back one submission; the job is cancelled when "wanted" reaches 0
      responses: {"200": {$ref: "#/components/responses/Job"}, default: {$ref: "#/components/responses/Error"}}
  /v1/jobs/{id}/retry:
    parameters: [{$ref: "#/components/parameters/Id"}]
    post:
      summary: Submit its request again, on the workspace as it is now
      parameters: [{name: failed, in: query, description: Only the images that failed, schema: {type: boolean}}]
      responses: {"202": {$ref: "#/components/responses/Job"}, default: {$ref: "#/components/responses/Error"}}
  /v1/images:
    get:
      summary: Each image's present "state", with what `latest` names and the machines that it "awaits", under "images". It asks the registry
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Error"}}
  /v1/images/{name}/why:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      summary: Its last "outcome", its "last_pass", and the "changes" between them
      responses: {"200": {$ref: "#/components/responses/Object"}, default: {$ref: "#/components/responses/Error"}}
  /metrics:
    get:
      summary: For Prometheus. docs/daemon.md lists the metrics
      responses: {"200": {$ref: "#/components/responses/Text"}}
  /healthz:
    get:
      summary: Whether jobs can be taken; not while the job database is full or damaged
      responses: {"200": {$ref: "#/components/responses/Text"}, "503": {$ref: "#/components/responses/Error"}}
  /:
    get:
      summary: The status page
      responses: {"200": {$ref: "#/components/responses/Text"}}
  /images/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      summary: The page of one image
      responses: {"200": {$ref: "#/components/responses/Text"}, default: {$ref: "#/components/responses/Error"}}
  /jobs/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    get:
      summary: The page of one job
      responses: {"200": {$ref: "#/components/responses/Text"}, default: {$ref: "#/components/responses/Error"}}
  /jobs/{id}/{name}:
    parameters: [{$ref: "#/components/parameters/Id"}, {$ref: "#/components/parameters/Name"}]
    get:
      summary: The page of one image in one job
      responses: {"200": {$ref: "#/components/responses/Text"}, default: {$ref: "#/components/responses/Error"}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer}}
    Name: {name: name, in: path, required: true, schema: {type: string}}
    Follow: {name: follow, in: query, description: Go on until the job ends, schema: {type: boolean}}
    Offset: {name: offset, in: query, description: The bytes to skip, schema: {type: integer}}
  responses:
    Object: {description: What the matching command prints with --json, content: {application/json: {schema: {type: object}}}}
    Text: {description: Text, content: {"*/*": {schema: {type: string}}}}
    Job: {description: The job, content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}}
    Error:
      description: 400, 404, 405, 413 or 503
      content:
        application/json:
          schema: {type: object, properties: {error: {type: string}, status: {type: integer, description: An exit status}}}
  schemas:
    Request:
      type: object
      description: A command's options go beside these, named as on the command line but with _ for -.
      required: [verb]
      properties:
        verb: {type: string, enum: [build, test, sync, nightly]}
        arguments: {type: array, items: {type: string}}
      example: {verb: build, arguments: ["*-cuda12.*"], push: true, no_promote: true}
    Job:
      type: object
      properties:
        id: {type: integer}
        verb: {type: string}
        origin: {type: string, description: '"request", or the name of a schedule'}
        state: {type: string, enum: [queued, running, done, failed, cancelled]}
        shared: {type: boolean}
        submitted: {type: string, format: date-time}
        started: {type: string, format: date-time, nullable: true}
        finished: {type: string, format: date-time, nullable: true}
        status: {type: integer, nullable: true, description: The command's exit status}
        request: {$ref: "#/components/schemas/Request"}
        result: {type: object, nullable: true, description: What the command prints with --json}
