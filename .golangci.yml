version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    misspell:
      ignore-rules: [cancelled]
    forbidigo:
      forbid:
        - pattern: ^(fmt\.Print(|f|ln)|print|println|os\.Exit)$
          msg: packages return values; only commands print and exit
    depguard:
      # Imports run one way. Each rule lists what its tier may not reach.
      rules:
        base:
          files: ["${config-path}/internal/{kernel,large,rng,parallel,settings,entropy,logspace,sparse,table,gridmap,nn}/**", "${config-path}/{vec,traj,chain}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/sim
        sim:
          files: ["${config-path}/internal/{kernel,large,rng,parallel,settings,entropy,logspace,sparse,table,gridmap,nn}/**", "${config-path}/{vec,traj,chain,sim}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/env
            - pkg: github.com/caliber/caliber/infer
            - pkg: github.com/caliber/caliber/control
        methods:
          files: ["${config-path}/internal/{kernel,large,rng,parallel,settings,entropy,logspace,sparse,table,gridmap,nn}/**", "${config-path}/{vec,traj,chain,sim,env,infer,control}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/learn
        learning:
          files: ["${config-path}/internal/{kernel,large,rng,parallel,settings,entropy,logspace,sparse,table,gridmap,nn}/**", "${config-path}/{vec,traj,chain,sim,env,infer,control,learn}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/run
        library:
          files: ["$all", "!${config-path}/internal/{report,sweep,cli}/**", "!${config-path}/{cmd,bench,experiments}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/internal/report
            - pkg: github.com/caliber/caliber/internal/sweep
        commands:
          files: ["$all", "!${config-path}/internal/cli/**", "!${config-path}/{cmd,bench,experiments}/**", "!$test"]
          deny:
            - pkg: github.com/caliber/caliber/internal/cli
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: (_test\.go$|^cmd/|^bench/|^experiments/)
        linters: [forbidigo]
formatters:
  enable: [gofmt]
