# What --sandbox runs. The targets' ports are known once they have started.
data_dir: gapless-sandbox

targets:
  sandbox: &quick
    url: http://127.0.0.1
    timeout: 2s
    settle: 2s
    poll: 1s
    retry: {min: 50ms, max: 2s}
  integrator:
    <<: *quick
    kind: nilvera
    api_key: sandbox

series:
  default: # any JSON
    target: sandbox
    format: "R-{yyyy}-{n:6}"
    reset: yearly
    timezone: Europe/Istanbul
    backdate_days: 7
  invoices:
    target: integrator
    format: "{prefix}{yyyy}{n:9}"
    prefixes: [ABC]
    reset: yearly
    timezone: Europe/Istanbul
    backdate_days: 7
    searchable: [/customer/tax_id]
    encoding: ubl-tr
    ubl_tr:
      supplier:
        tax_id: "1234567890"
        name: Örnek A.Ş.
        tax_office: Kadıköy
        address: {street: Deneme Sokak 1, district: Kadıköy, city: İstanbul, country: TR}
      earsiv_prefixes: [EAR]
      internet_prefixes: [WEB]
