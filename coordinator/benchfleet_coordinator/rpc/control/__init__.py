"""ControlService: see proto/benchfleet/v1/control.proto."""
